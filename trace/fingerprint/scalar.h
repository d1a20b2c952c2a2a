#pragma once

// From the bits of a scalar to its value. Compiled for the host and for the GPU.

#include <cstdint>
#include <cstring>

#include "trace/dtype.h"

#ifdef __CUDACC__
#define NUMTRACE_SHARED __host__ __device__ __forceinline__
#else
#define NUMTRACE_SHARED inline __attribute__((always_inline))
#endif

namespace numtrace::fp {

template <class To, class From>
NUMTRACE_SHARED To reinterpret_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

NUMTRACE_SHARED float float_of(uint32_t bits) { return reinterpret_bits<float>(bits); }
NUMTRACE_SHARED double infinity() { return reinterpret_bits<double>(uint64_t{0x7FF0} << 48U); }

inline constexpr uint32_t kFloatInf = 0x7F800000;
inline constexpr uint32_t kFloatNan = 0x7FC00000;

// A finite number with a sign bit, kExponent bits of exponent and kFraction bits of fraction.
template <uint32_t kExponent, uint32_t kFraction, uint32_t kBias>
NUMTRACE_SHARED float small_float(uint32_t bits) {
  const uint32_t exponent = (bits >> kFraction) & ((1U << kExponent) - 1);
  const uint32_t fraction = bits & ((1U << kFraction) - 1);
  const uint32_t significand = exponent == 0 ? 2 * fraction : fraction | (1U << kFraction);
  const uint32_t sign = (bits >> (kExponent + kFraction)) << 31U;
  return static_cast<float>(significand) *
         float_of(sign | ((exponent + 127 - kBias - kFraction) << 23U));
}

NUMTRACE_SHARED float half_to_float(uint32_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<uint16_t>(bits)));
  return value;
#else
  if ((bits & 0x7C00U) != 0x7C00U) return small_float<5, 10, 15>(bits);
  return float_of(((bits & 0x8000U) << 16U) | kFloatInf | ((bits & 0x3FFU) << 13U));
#endif
}

// For the floating-point types of up to 32 bits, all of whose values are floats.
NUMTRACE_SHARED float decode_float(DType dtype, uint32_t bits) {
  switch (dtype) {
    case DType::float8_e4m3fn:
      return (bits & 0x7FU) == 0x7F ? float_of(kFloatNan) : small_float<4, 3, 7>(bits);
    case DType::float8_e4m3fnuz:
      return bits == 0x80 ? float_of(kFloatNan) : small_float<4, 3, 8>(bits);
    case DType::float8_e5m2:
      return half_to_float(bits << 8U);
    case DType::float8_e5m2fnuz:
      return bits == 0x80 ? float_of(kFloatNan) : small_float<5, 2, 16>(bits);
    case DType::float8_e8m0fnu:
      if (bits == 0xFF) return float_of(kFloatNan);
      return float_of(bits == 0 ? 1U << 22U : bits << 23U);
    case DType::float16:
      return half_to_float(bits);
    case DType::bfloat16:
      return float_of(bits << 16U);
    default:
      return float_of(bits);
  }
}

NUMTRACE_SHARED bool is_narrow_float(DType dtype) {
  return dtype >= DType::float8_e4m3fn && dtype <= DType::float32;
}

// For DType::bytes and the floating-point types of 16 bits or more.
template <DType kType>
inline constexpr uint32_t kScalarSize = kType == DType::float64   ? 8
                                        : kType == DType::float32 ? 4
                                        : kType == DType::bytes   ? 1
                                                                  : 2;

// Exact, except that 64-bit integers are rounded to nearest. `dtype` is not complex.
NUMTRACE_SHARED double decode(DType dtype, uint64_t bits) {
  if (is_narrow_float(dtype)) return decode_float(dtype, static_cast<uint32_t>(bits));
  switch (dtype) {
    case DType::float64:
      return reinterpret_bits<double>(bits);
    case DType::int8:
      return static_cast<int8_t>(bits);
    case DType::int16:
      return static_cast<int16_t>(bits);
    case DType::int32:
      return static_cast<int32_t>(bits);
    case DType::int64:
      return static_cast<double>(static_cast<int64_t>(bits));
    default:
      return static_cast<double>(bits);
  }
}

template <class Bits>
NUMTRACE_SHARED Bits load_as(const char* data, int64_t index) {
#ifdef __CUDA_ARCH__
  return reinterpret_cast<const Bits*>(data)[index];  // A copy would go byte by byte.
#else
  Bits bits;
  memcpy(&bits, data + index * int64_t{sizeof bits}, sizeof bits);
  return bits;
#endif
}

NUMTRACE_SHARED uint64_t load_bits(const char* data, int64_t index, uint32_t size) {
  if (size == 1) return load_as<uint8_t>(data, index);
  if (size == 2) return load_as<uint16_t>(data, index);
  return size == 4 ? load_as<uint32_t>(data, index) : load_as<uint64_t>(data, index);
}

// Finite numbers at or below this are mask values. The limits leave room for -1e9 rounded to
// bfloat16, and for a score added to float16's lowest number.
NUMTRACE_SHARED double mask_limit(DType dtype) {
  if (dtype == DType::float16) return -61440.0;
  return dtype >= DType::bfloat16 ? -939524096.0 : -infinity();
}

}  // namespace numtrace::fp
