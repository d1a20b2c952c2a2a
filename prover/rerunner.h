#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "prover/command.h"
#include "prover/rerun.h"

namespace numtrace {

constexpr char run_name(size_t side) { return side == 0 ? 'A' : 'B'; }

// Runs A or B again under `numtrace record`, with tensors saved or replaced.
struct Rerunner {
  Both<TraceSource*> traces{};
  Both<Command> commands;
  std::filesystem::path folder;  // Absolute. It exists.
  std::string steps;             // To record; if empty, those of each trace.
  uint64_t max_snapshot_size = 0;
  std::function<void(const std::string&)> announce;

  // These throw std::runtime_error. `purpose` is announced, as in "running A <purpose>".
  std::shared_ptr<Rerun> rerun_a(std::string_view purpose, TensorsToSave to_save);
  std::shared_ptr<Rerun> rerun_b(std::string_view purpose, TensorsToSave to_save,
                                 std::span<const Transfer> transfers, const Rerun& a);

  // The path, without an extension, of the next run's log, plan and trace.
  std::filesystem::path next_stem(size_t side);

  unsigned runs_made = 0;
};

}  // namespace numtrace
