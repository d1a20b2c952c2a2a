#include "inject/cuda/kernel_image.h"

asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".global numtrace_kernel_image\n"
    ".hidden numtrace_kernel_image\n"
    "numtrace_kernel_image:\n"
    ".incbin \"" NUMTRACE_KERNEL_IMAGE
    "\"\n"
    ".popsection");
