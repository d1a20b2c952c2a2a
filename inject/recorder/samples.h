#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "inject/recorder/device_reader.h"
#include "inject/recorder/event.h"
#include "trace/spool/writer.h"

namespace numtrace {

// For --samples N: fingerprints each sample's share of the values that may be batched. Nothing
// says which dimension holds the batch, so up to two are cut, and a comparison picks the one in
// which the runs' shapes differ: the first, into N blocks, since other dimensions are folded in
// behind the batch; and the first other one that has N elements.
class Samples {
 public:
  Samples(SpoolWriter& spool, uint32_t count) : spool_(spool), count_(count) {}

  void take(OpEvent& event, Role role, std::vector<DeviceRead>& reads);

 private:
  void cut(OpEvent& event, const Operand& operand, ValueId index, uint32_t dimension,
           std::vector<DeviceRead>& reads);
  FingerprintId read_shares(OpEvent& event, const Operand& operand, uint32_t dimension,
                            std::vector<DeviceRead>& reads);

  SpoolWriter& spool_;
  uint32_t count_;
  // The first of `count_` consecutive tickets, by the whole's ticket and the way it was cut.
  std::unordered_map<uint64_t, FingerprintId> shares_;
};

}  // namespace numtrace
