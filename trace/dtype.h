#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace numtrace {

// The numbers are stored in traces: append, never renumber.
enum class DType : uint8_t {
  bytes = 0,  // Element type unknown or packed: only the bits can be compared.
  boolean = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  uint32 = 6,
  int32 = 7,
  uint64 = 8,
  int64 = 9,
  float8_e4m3fn = 10,
  float8_e4m3fnuz = 11,
  float8_e5m2 = 12,
  float8_e5m2fnuz = 13,
  float8_e8m0fnu = 14,
  float16 = 15,
  bfloat16 = 16,
  float32 = 17,
  float64 = 18,
  complex32 = 19,
  complex64 = 20,
  complex128 = 21,
};
inline constexpr size_t kDTypeCount = 22;

struct DTypeInfo {
  std::string_view name;
  uint8_t size;          // Bytes per element.
  uint8_t precision;     // Significand bits, the hidden one included; 0 for exact types.
  int16_t min_exponent;  // Of the smallest normal number.
  DType scalar;          // A complex element is two of these; otherwise the type itself.
};

const DTypeInfo& dtype_info(DType dtype);

inline bool is_floating(DType dtype) { return dtype_info(dtype).precision != 0; }
inline bool is_complex(DType dtype) { return dtype_info(dtype).scalar != dtype; }

// Half the distance from 1 to the next number; 0 for exact types.
double unit_roundoff(DType dtype);

}  // namespace numtrace
