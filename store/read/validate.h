#pragma once

// A trace may be damaged or made to do harm. These throw hdf5::Error.

#include <span>

#include "store/schema.h"
#include "store/trace_file.h"

namespace numtrace {

void require(bool holds, const char* what);

void validate_tables(const Process& process);

// The operators of a window: their own members, and that their values and launches follow on.
void validate_operators(const Process& process, const Window& window);

// The rest of a window, once `first_writer` and `first_launch` index its vectors.
void validate_contents(const Process& process, const Window& window,
                       std::span<const SnapshotSize> snapshots);

}  // namespace numtrace
