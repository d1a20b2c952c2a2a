#include "inject/recorder/float_mode.h"

#include <array>
#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace numtrace {
namespace {

struct FloatControl {
  bool flush_results;
  bool flush_operands;
  const char* rounding;
};

FloatControl read_float_control() {
#ifdef __x86_64__
  constexpr std::array kRounding{"", "round-down", "round-up", "round-toward-zero"};
  const unsigned bits = _mm_getcsr();
  return {(bits & 0x8000U) != 0, (bits & 0x40U) != 0, kRounding[(bits >> 13U) & 3U]};
#else
  constexpr std::array kRounding{"", "round-up", "round-down", "round-toward-zero"};
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  const bool flush = ((bits >> 24U) & 1U) != 0;
  return {flush, flush, kRounding[(bits >> 22U) & 3U]};
#endif
}

}  // namespace

bool flushes_denormals() {
  const FloatControl control = read_float_control();
  return control.flush_results || control.flush_operands;
}

std::string describe_float_mode() {
  const FloatControl control = read_float_control();
  std::string text;
  for (const char* part : {control.flush_results ? "flush-to-zero" : "",
                           control.flush_operands ? "denormals-are-zero" : "", control.rounding}) {
    if (*part != '\0') text.append(text.empty() ? "" : ", ").append(part);
  }
  return text.empty() ? "default" : text;
}

}  // namespace numtrace
