#pragma once

namespace numtrace::hdf5 {

// The HDF5 library can be made to crash by a file that is forged well enough to pass its
// checksums. From now on such a crash ends the process with one line and this exit status.
void report_crashes(int exit_status);

// Whether this thread is using the library. Kept up by Lock.
inline thread_local int lock_depth = 0;

}  // namespace numtrace::hdf5
