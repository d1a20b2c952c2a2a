#pragma once

// The fingerprint kernels as a fatbin, which the build embeds.
extern "C" __attribute__((visibility("hidden"))) const unsigned char numtrace_kernel_image[];
