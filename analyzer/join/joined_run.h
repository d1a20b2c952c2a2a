#pragma once

#include <vector>

#include "analyzer/join/values.h"

namespace numtrace {

// A run as if one process had done each round in one call: an operator for each site. It has the
// strings, scopes and layouts of its first rank, and lies in memory.
class JoinedRun : public TraceSource {
 public:
  JoinedRun(TraceSource& source, std::span<const size_t> processes);

  // Returns the operators that it added.
  OpRange add_round(const std::vector<Site>& sites, std::vector<JoinedValue> values);

  [[nodiscard]] const Joints& joints() const { return joints_; }
  [[nodiscard]] const Run& run() const override { return run_; }
  Window read(size_t process, OpId begin, OpId end) override;
  std::vector<uint8_t> reader_counts(size_t process) override;
  // Snapshots are of pieces, so its values have none.
  std::vector<std::byte> snapshot(size_t /*process*/, SnapshotId /*snapshot*/) override {
    return {};
  }

 private:
  struct Rank {
    std::vector<uint8_t> readers;
    std::vector<ValueId> joined_ids;
    std::unordered_map<ValueId, ValueId> early_readers;  // By the real value that they read.
  };

  void add_value(const Site& site, uint32_t position, JoinedValue joined);
  void add_writers(const Site& site, uint32_t position, Value& value);

  size_t first_process_;
  Run run_;
  Window all_;
  Joints joints_;
  std::vector<uint8_t> readers_;
  std::vector<bool> has_real_readers_;
  std::unordered_map<size_t, Rank> ranks_;  // By process.
  std::unordered_map<uint64_t, FingerprintId> whole_fingerprints_;
};

}  // namespace numtrace
