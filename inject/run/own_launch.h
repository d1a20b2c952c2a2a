#pragma once

// What a process does for the launch that it belongs to, whether or not it records anything itself.

#include <cstdint>

namespace numtrace {

// Call it when the library is loaded. A launcher will then not exit before its trace is written,
// because a container or a Slurm step ends with it and takes the collector along.
void finish_launch_at_exit();

// Call it before this process sends a signal to a process or, with a negative number, to a group.
// Idle workers that their own job kills have not crashed.
void note_signal_to(int64_t target, int64_t number);

// A rerun that has left prove's sandbox, through srun for one, would write altered numbers into the
// user's files. This ends it before it begins.
void refuse_unconfined_rerun();

}  // namespace numtrace
