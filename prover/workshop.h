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

// The two runs, and the folder in which they are run again.
struct Workshop {
  Both<TraceSource*> traces{};
  Both<Command> commands;
  std::filesystem::path folder;  // Absolute. It exists.
  std::string steps;             // To record; if empty, those of each trace.
  uint64_t max_snapshot_size = 0;
  std::function<void(const std::string&)> announce;

  // These throw std::runtime_error. `purpose` follows "running A".
  std::shared_ptr<Rerun> rerun_a(std::string_view purpose, Wishes wishes);
  std::shared_ptr<Rerun> rerun_b(std::string_view purpose, Wishes wishes,
                                 std::span<const Transfer> transfers, const Rerun& a);

  // A new file's name, without its extension, for what one run leaves.
  std::filesystem::path next_stem(size_t side);

  unsigned runs_made = 0;
};

}  // namespace numtrace
