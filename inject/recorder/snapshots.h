#pragma once

#include <cstdint>
#include <vector>

#include "inject/recorder/device_reader.h"
#include "inject/recorder/event.h"
#include "inject/recorder/tables.h"
#include "inject/run/run.h"
#include "trace/rerun_plan.h"

namespace numtrace {

// Saves the tensors that --snapshot or a rerun's plan selects, for as long as the byte budget
// lasts.
class Snapshots {
 public:
  Snapshots(const JoinedRun& run, const Tables& tables, const RerunPlan* plan)
      : run_(run), tables_(tables), plan_(plan), budget_(run.options.max_snapshot_size) {}

  // Returns how many of the event's inputs or outputs were selected and did not fit.
  uint64_t take(OpEvent& event, Role role, std::vector<DeviceRead>& reads);

 private:
  [[nodiscard]] bool selects(const OpEvent& event, Role role) const;

  const JoinedRun& run_;
  const Tables& tables_;
  const RerunPlan* plan_;
  uint64_t budget_;
};

}  // namespace numtrace
