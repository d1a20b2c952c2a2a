#pragma once

namespace numtrace::cuda {

// The fingerprint kernels as a fatbin that the build has embedded, for a GPU of this major
// compute capability.
const void* kernel_image(int major);

}  // namespace numtrace::cuda
