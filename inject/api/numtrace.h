// numtrace.h: marks the kernels of a C, C++ or CUDA program for `numtrace record`.
//
//   void gelu(float* out, const float* in, int rows, int width) {
//     NUMTRACE_KERNEL(__func__, NUMTRACE_IN(in, rows, width), NUMTRACE_OUT(out, rows, width));
//     ...
//   }
//
// Inputs are read at the mark, and outputs where its block ends. There is nothing to link. In a run
// that is not traced a mark costs a branch, and its arguments are not evaluated. No arithmetic is
// done here, so the caller's floating-point flags have no bearing on what is recorded.
//
// Needs C99 or C++11. Define NUMTRACE_DISABLE to compile the marks away; they also vanish in device
// code, and on systems other than Linux with GCC or Clang.

#ifndef NUMTRACE_H
#define NUMTRACE_H

#include <stddef.h>
#include <stdint.h>

// ---- The marks ---------------------------------------------------------------------------------

// NUMTRACE_KERNEL(name, operand...)               the rest of this block is a kernel on the host
// NUMTRACE_CUDA_KERNEL(name, stream, operand...)  the rest of this block queues work on a stream
// NUMTRACE_PHASE(phase)                           the kernels that follow belong to this phase
// NUMTRACE_STEP()                                 a step has ended; the phase is forward again

// Operands: a pointer and one to six sizes of a row-major tensor. A null pointer is left out.
#define NUMTRACE_IN(data, ...) NUMTRACE_IN_AS(NUMTRACE_TYPE_OF_(data), data, __VA_ARGS__)
#define NUMTRACE_OUT(data, ...) NUMTRACE_OUT_AS(NUMTRACE_TYPE_OF_(data), data, __VA_ARGS__)
#define NUMTRACE_INOUT(data, ...) NUMTRACE_INOUT_AS(NUMTRACE_TYPE_OF_(data), data, __VA_ARGS__)

// The same, where the pointer's type does not tell that of the elements.
#define NUMTRACE_IN_AS(type, data, ...) NUMTRACE_TENSOR_(1, type, #data, data, __VA_ARGS__)
#define NUMTRACE_OUT_AS(type, data, ...) NUMTRACE_TENSOR_(2, type, #data, data, __VA_ARGS__)
#define NUMTRACE_INOUT_AS(type, data, ...) NUMTRACE_TENSOR_(3, type, #data, data, __VA_ARGS__)

// A number that steers the kernel, such as a learning rate.
#define NUMTRACE_ARG(number) numtrace_number_(#number, (double)(number))

enum {
  NUMTRACE_SETUP = 0,
  NUMTRACE_FORWARD = 1,
  NUMTRACE_BACKWARD = 2,
  NUMTRACE_OPTIMIZER = 3,
};

enum {
  NUMTRACE_BYTES = 0,  // Only the bits are compared.
  NUMTRACE_BOOL = 1,
  NUMTRACE_UINT8 = 2,
  NUMTRACE_INT8 = 3,
  NUMTRACE_UINT16 = 4,
  NUMTRACE_INT16 = 5,
  NUMTRACE_UINT32 = 6,
  NUMTRACE_INT32 = 7,
  NUMTRACE_UINT64 = 8,
  NUMTRACE_INT64 = 9,
  NUMTRACE_FLOAT8_E4M3 = 10,
  NUMTRACE_FLOAT8_E5M2 = 12,
  NUMTRACE_FLOAT16 = 15,
  NUMTRACE_BFLOAT16 = 16,
  NUMTRACE_FLOAT32 = 17,
  NUMTRACE_FLOAT64 = 18,
  NUMTRACE_COMPLEX64 = 20,
  NUMTRACE_COMPLEX128 = 21,
};

// ---- What programs and libnumtrace.so have agreed on --------------------------------------------
// Built programs carry these layouts and numbers: a change gets a new suffix and entry point.

struct numtrace_operand_v1 {
  const char* name;
  const void* data;
  double number;
  int64_t sizes[6];
  int32_t rank;
  int32_t type;
  int32_t access;  // 1: read, 2: written, 3: both; 0: it is `number`.
};

struct numtrace_site_v1 {
  const char* file;
  const char* compiler;
  int32_t line;
  int32_t math;  // What the compiler was allowed. 1: fast math, 2: no NaN or inf, 4: FMA.
};

struct numtrace_api_v1 {
  // `stream` points to a CUDA stream, or is null on the host. A result that is not null must be
  // passed to `leave`, on the same thread.
  void* (*enter)(const struct numtrace_site_v1* site, const char* name, void* const* stream,
                 const struct numtrace_operand_v1* operands, size_t count);
  void (*leave)(void* kernel);
  void (*phase)(int32_t phase);
  void (*step)(void);
};

// ---- Internal: names that end in an underscore may change ---------------------------------------

#if defined(NUMTRACE_DISABLE) || defined(__CUDA_ARCH__) || !defined(__GNUC__) || !defined(__linux__)

#define NUMTRACE_KERNEL(name, ...) ((void)0)
#define NUMTRACE_CUDA_KERNEL(name, stream, ...) ((void)0)
#define NUMTRACE_PHASE(phase) ((void)0)
#define NUMTRACE_STEP() ((void)0)

#else

#define NUMTRACE_KERNEL(name, ...) NUMTRACE_MARK_(__COUNTER__, name, 0, NUMTRACE_NULL_, __VA_ARGS__)
#define NUMTRACE_CUDA_KERNEL(name, stream, ...) \
  NUMTRACE_MARK_(__COUNTER__, name, 1, stream, __VA_ARGS__)
#define NUMTRACE_PHASE(next) (NUMTRACE_TRACED_ ? numtrace_api_v1_->phase(next) : (void)0)
#define NUMTRACE_STEP() (NUMTRACE_TRACED_ ? numtrace_api_v1_->step() : (void)0)

#ifdef __cplusplus
#define NUMTRACE_NULL_ nullptr
extern "C" {
#else
#define NUMTRACE_NULL_ ((void*)0)
#endif

// One for each executable or shared library. Null unless the run is traced.
extern __attribute__((visibility("hidden"))) const struct numtrace_api_v1* numtrace_api_v1_;
__attribute__((weak)) const struct numtrace_api_v1* numtrace_api_v1_ = NUMTRACE_NULL_;

// Weak, so that no program needs -ldl. All else is looked up through it, so that a static one
// links.
static void* numtrace_dlsym_(void*, const char*) __attribute__((weakref("dlsym")));

#ifdef __cplusplus
}
#endif

static inline int numtrace_find_(void* library, const char* name, void* function) {
  void* const found = numtrace_dlsym_(library, name);
  __builtin_memcpy(function, &found, sizeof found);
  return found != NUMTRACE_NULL_;
}

__attribute__((constructor(101))) static void numtrace_connect_(void) {
  void* library = NUMTRACE_NULL_;  // RTLD_DEFAULT
  char* (*get_variable)(const char*);
  void* (*load)(const char*, int);
  char* (*forget_error)(void);
  const struct numtrace_api_v1* (*get_api)(void);
  const char* injected;
  if (numtrace_api_v1_ || !numtrace_dlsym_ ||
      !numtrace_find_(library, "secure_getenv", &get_variable) ||
      !numtrace_find_(library, "dlopen", &load) ||
      !numtrace_find_(library, "dlerror", &forget_error)) {
    return;
  }
  // The driver would load it only when CUDA starts, and for itself alone.
  injected = get_variable("CUDA_INJECTION64_PATH");
  if (!numtrace_find_(library, "numtrace_get_api_v1", &get_api) && injected &&
      __builtin_strstr(injected, "libnumtrace")) {
    library = load(injected, /* RTLD_LAZY */ 1);
  }
  if (numtrace_find_(library, "numtrace_get_api_v1", &get_api)) numtrace_api_v1_ = get_api();
  forget_error();
}

#define NUMTRACE_TRACED_ __builtin_expect(numtrace_api_v1_ != NUMTRACE_NULL_, 0)

#define NUMTRACE_MARK_(id, ...) NUMTRACE_NUMBERED_MARK_(id, __VA_ARGS__)
#define NUMTRACE_NUMBERED_MARK_(id, name, is_cuda, stream, ...)                            \
  __attribute__((cleanup(numtrace_leave_), unused)) void* numtrace_kernel_##id##_ =        \
      !NUMTRACE_TRACED_ ? NUMTRACE_NULL_ : __extension__({                                 \
        const struct numtrace_site_v1 numtrace_site_ = {                                   \
            __FILE__, NUMTRACE_COMPILER_, __LINE__,                                        \
            NUMTRACE_FAST_ | NUMTRACE_FINITE_ | NUMTRACE_FMA_};                            \
        const struct numtrace_operand_v1 numtrace_operands_[] = {__VA_ARGS__};             \
        void* const numtrace_stream_ = numtrace_stream_of_(stream);                        \
        numtrace_api_v1_->enter(                                                           \
            &numtrace_site_, name, (is_cuda) ? &numtrace_stream_ : NUMTRACE_NULL_,         \
            numtrace_operands_, sizeof numtrace_operands_ / sizeof numtrace_operands_[0]); \
      })

static inline void numtrace_leave_(void** kernel) {
  if (__builtin_expect(*kernel != NUMTRACE_NULL_, 0)) numtrace_api_v1_->leave(*kernel);
}

static inline void* numtrace_stream_of_(void* stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) return (void*)2;  // cudaStreamPerThread
#endif
  return stream;
}

// A seventh size makes the rank an undeclared name, which the compiler then complains of.
#define NUMTRACE_TENSOR_(access, type, name, data, ...)                                   \
  numtrace_tensor_(access, type, name, data,                                              \
                   NUMTRACE_RANK_(__VA_ARGS__, numtrace_takes_at_most_six_sizes,          \
                                  numtrace_takes_at_most_six_sizes, 6, 5, 4, 3, 2, 1, 0), \
                   NUMTRACE_SIZES_(__VA_ARGS__, 0, 0, 0, 0, 0, 0))
#define NUMTRACE_RANK_(a, b, c, d, e, f, g, h, rank, ...) rank
#define NUMTRACE_SIZES_(a, b, c, d, e, f, ...) \
  (int64_t)(a), (int64_t)(b), (int64_t)(c), (int64_t)(d), (int64_t)(e), (int64_t)(f)

static inline struct numtrace_operand_v1 numtrace_tensor_(int access, int type, const char* name,
                                                          const void* data, int rank, int64_t a,
                                                          int64_t b, int64_t c, int64_t d,
                                                          int64_t e, int64_t f) {
  const struct numtrace_operand_v1 operand = {name, data, 0,     {a, b, c, d, e, f},
                                              rank, type, access};
  return operand;
}

static inline struct numtrace_operand_v1 numtrace_number_(const char* name, double number) {
  const struct numtrace_operand_v1 operand = {name, NUMTRACE_NULL_, number, {0}, 0, 0, 0};
  return operand;
}

#define NUMTRACE_TYPES_(X)                                                \
  X(float, NUMTRACE_FLOAT32)                                              \
  X(double, NUMTRACE_FLOAT64)                                             \
  X(char, NUMTRACE_UINT8)                                                 \
  X(signed char, NUMTRACE_INT8)                                           \
  X(unsigned char, NUMTRACE_UINT8)                                        \
  X(short, NUMTRACE_INT16)                                                \
  X(unsigned short, NUMTRACE_UINT16)                                      \
  X(int, NUMTRACE_INT32)                                                  \
  X(unsigned, NUMTRACE_UINT32)                                            \
  X(long, sizeof(long) == 8 ? NUMTRACE_INT64 : NUMTRACE_INT32)            \
  X(unsigned long, sizeof(long) == 8 ? NUMTRACE_UINT64 : NUMTRACE_UINT32) \
  X(long long, NUMTRACE_INT64)                                            \
  X(unsigned long long, NUMTRACE_UINT64)

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __cplusplus
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
extern "C++" {
#define NUMTRACE_OVERLOAD_(element, type) \
  constexpr int numtrace_type_of_(const element*) { return type; }
NUMTRACE_TYPES_(NUMTRACE_OVERLOAD_)
NUMTRACE_OVERLOAD_(bool, NUMTRACE_BOOL)
NUMTRACE_OVERLOAD_(__half, NUMTRACE_FLOAT16)
NUMTRACE_OVERLOAD_(__nv_bfloat16, NUMTRACE_BFLOAT16)
NUMTRACE_OVERLOAD_(__nv_fp8_e4m3, NUMTRACE_FLOAT8_E4M3)
NUMTRACE_OVERLOAD_(__nv_fp8_e5m2, NUMTRACE_FLOAT8_E5M2)
}
#define NUMTRACE_TYPE_OF_(data) numtrace_type_of_(static_cast<decltype(+(data))>(nullptr))
#else
#define NUMTRACE_CHOICE_(element, type) \
  element:                              \
  type,
#define NUMTRACE_TYPE_OF_(data) \
  __extension__ _Generic(*(data), NUMTRACE_TYPES_(NUMTRACE_CHOICE_) _Bool : NUMTRACE_BOOL)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __clang__
#define NUMTRACE_COMPILER_ "clang " __clang_version__
#else
#define NUMTRACE_COMPILER_ "gcc " __VERSION__
#endif

#ifdef __FAST_MATH__
#define NUMTRACE_FAST_ 1
#else
#define NUMTRACE_FAST_ 0
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#define NUMTRACE_FINITE_ 2
#else
#define NUMTRACE_FINITE_ 0
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define NUMTRACE_FMA_ 4
#else
#define NUMTRACE_FMA_ 0
#endif

#endif  // The marks are compiled in.
#endif  // NUMTRACE_H
