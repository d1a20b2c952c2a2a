#pragma once

namespace numtrace::cuda {

// Loads the libcupti that the program has or will have, or else any; null if there is none.
void* open_cupti();

}  // namespace numtrace::cuda
