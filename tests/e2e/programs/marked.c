// Uses all of numtrace.h. It is valid as C, C++ and CUDA. The argument is the number of steps.

#include <errno.h>
#include <fenv.h>
#include <numtrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int evaluated;

static void scale(float* values, const float* bias, int rows, double factor) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_INOUT(values, rows, 2), NUMTRACE_IN(bias, ++evaluated),
                  NUMTRACE_ARG(factor));
  for (int i = 0; i < rows * 2; i++) values[i] = (float)((double)values[i] * factor);
  if (!bias) return;
  values[0] += bias[0];
}

int main(int argc, char** argv) {
  const int steps = argc > 1 ? atoi(argv[1]) : 2;
  const uint32_t odd_bits[4] = {1, 0x7fc00000, 0xff800000, 0x3f800000};  // 1e-45, NaN, -inf, 1
  const uint16_t halves[2] = {0x3f80, 0xc000};                           // 1, -2
  float odd[4];
  float values[6] = {1, 2, 3, 4, 5, 6};
  long long total[1] = {0};

  NUMTRACE_PHASE(NUMTRACE_SETUP);
  feclearexcept(FE_ALL_EXCEPT);
  errno = EDOM;
  {
    NUMTRACE_KERNEL("load", NUMTRACE_IN_AS(NUMTRACE_BFLOAT16, halves, 2), NUMTRACE_OUT(odd, 4));
    memcpy(odd, odd_bits, sizeof odd);
  }
  if (errno != EDOM || fetestexcept(FE_ALL_EXCEPT) || halves[0] == 0) return 1;

  NUMTRACE_PHASE(NUMTRACE_FORWARD);
  for (int step = 0; step < abs(steps); step++) {
    scale(values, NULL, steps < 0 ? -1 : 3, 2);
    NUMTRACE_PHASE(NUMTRACE_BACKWARD);
    {
      NUMTRACE_KERNEL("sum", NUMTRACE_IN(values + 2, 4), NUMTRACE_OUT(total, 1));
      total[0] = (long long)(values[2] + values[3] + values[4] + values[5]);
    }
    NUMTRACE_STEP();
  }
  printf("total %lld, evaluated %d\n", total[0], evaluated);
  return 0;
}
