#include "inject/cuda/kernel_image.h"

#define NUMTRACE_EMBED(symbol, path)                                                         \
  asm(".pushsection .rodata\n.balign 16\n.global " #symbol "\n.hidden " #symbol "\n" #symbol \
      ":\n.incbin \"" path "\"\n.popsection");                                               \
  extern "C" __attribute__((visibility("hidden")))                                           \
  const unsigned char symbol[]  // NOLINT(bugprone-macro-parentheses)

NUMTRACE_EMBED(numtrace_kernel_image, NUMTRACE_KERNEL_IMAGE);
#ifdef NUMTRACE_BLACKWELL_IMAGE
NUMTRACE_EMBED(numtrace_blackwell_image, NUMTRACE_BLACKWELL_IMAGE);
#endif

namespace numtrace::cuda {

const void* kernel_image([[maybe_unused]] int major) {
#ifdef NUMTRACE_BLACKWELL_IMAGE
  constexpr int kBlackwell = 10;
  if (major >= kBlackwell) return numtrace_blackwell_image;
#endif
  return numtrace_kernel_image;
}

}  // namespace numtrace::cuda
