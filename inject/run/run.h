#pragma once

// How a traced process joins its run.

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "trace/options.h"
#include "trace/placement.h"
#include "trace/spool/writer.h"

namespace numtrace {

struct JoinedRun {
  RecordOptions options;
  uint32_t rank = 0;
  // Null if nothing is to be recorded: the rank is not selected, or a warning has said why.
  // Never destroyed: other threads may write while the process exits.
  SpoolWriter* spool = nullptr;
};

// Call it when the process first has something to record, so that other programs leave no mark,
// and again in a forked child that has. It reads the options, creates the spool with the basic
// manifest, starts the collector if nobody has, and sees to it that the exit status is noted and
// that a failure of the spool gets its one warning. It throws nothing but std::bad_alloc.
JoinedRun join_run();

// The steps of joining that a block takes too. The first throws std::runtime_error.
SpoolWriter* create_process_spool(const std::filesystem::path& folder, const RecordOptions& options,
                                  const Placement& placement);
// Gives `run` the spool if its rank is to be recorded, and otherwise notes that it is not.
void select_rank(JoinedRun& run, SpoolWriter& spool);

// For ways out that skip the exit handlers. Safe in a signal handler and after vfork().
void note_exit_status(int status);

// One line on standard error, after "numtrace: ".
void warn(std::string_view message);

}  // namespace numtrace
