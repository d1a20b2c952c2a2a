#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inject/recorder/device_reader.h"
#include "inject/recorder/event.h"
#include "inject/recorder/row_keeper.h"
#include "inject/recorder/tables.h"
#include "trace/spool/writer.h"

namespace numtrace {

// For a view that has no fingerprint: whether those of the views that overlap it are checked.
enum class Check : uint8_t { this_view, all_views };

// Whether a tensor on the host holds other bytes than recorded operators have left or found in it.
bool holds_unrecorded_bytes(const Operand& operand, Check check, int threads);

// Gives each operand a fingerprint, a ticket for one, or a reason to have none, and keeps the
// storages' accounts of who wrote them. Reads of device memory are appended to `reads`.
class ValueReader {
 public:
  ValueReader(SpoolWriter& spool, Tables& tables, RowKeeper& rows)
      : spool_(spool), tables_(tables), rows_(rows) {}

  void read_input(OpEvent& event, Operand& input, std::vector<DeviceRead>& reads);
  void read_output(const OpEvent& event, Operand& output, ValueId id,
                   std::vector<DeviceRead>& reads);

 private:
  StringId reason_to_skip_input(OpEvent& event, const Operand& input);
  StringId reason_to_skip_output(const OpEvent& event, const Operand& output);
  [[nodiscard]] bool is_in_budget(const OpEvent& event, const Operand& operand, Role role) const;
  [[nodiscard]] const Storage::Reading* reusable_reading(const Operand& input) const;
  // Fills in what describes the operand, and says whether it is to be read.
  bool admit(Operand& operand, Role role, StringId reason_to_skip);
  void read_or_reuse(OpEvent& event, Operand& input, std::vector<DeviceRead>& reads);
  Storage::Reading read(const OpEvent& event, const Operand& operand,
                        std::vector<DeviceRead>& reads, const Storage::Reading* earlier);
  FingerprintId ask_device(const Operand& operand, std::vector<DeviceRead>& reads);
  // For an operand on a device, the last of `reads` must be its own.
  void add_rows(const Operand& operand, Storage::Reading& reading, std::vector<DeviceRead>& reads);
  [[nodiscard]] bool lacks_rows(const OpEvent& event, const Operand& operand,
                                const Storage::Reading& reading) const;

  SpoolWriter& spool_;
  Tables& tables_;
  RowKeeper& rows_;
};

}  // namespace numtrace
