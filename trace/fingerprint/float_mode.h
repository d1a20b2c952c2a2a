#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace numtrace::fp {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. Afterwards
// the program finds its mode and its exception flags as it left them. The compiler may move
// arithmetic across a change of mode, so do the work in a function that is not inlined.
class DefaultFloatMode {
 public:
#ifdef __x86_64__
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    if ((saved_ & ~kFlags) != kDefault) _mm_setcsr(kDefault);
  }
  ~DefaultFloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
#endif
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#ifdef __x86_64__
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kFlags = 0x3F;
  unsigned saved_;
#else
  std::fenv_t saved_;
#endif
};

}  // namespace numtrace::fp
