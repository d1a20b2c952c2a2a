#include "trace/dtype.h"

#include <array>
#include <cmath>

namespace numtrace {

const DTypeInfo& dtype_info(DType dtype) {
  static constexpr std::array<DTypeInfo, kDTypeCount> kInfo{{
      {"bytes", 1, 0, 0, DType::bytes},
      {"bool", 1, 0, 0, DType::boolean},
      {"uint8", 1, 0, 0, DType::uint8},
      {"int8", 1, 0, 0, DType::int8},
      {"uint16", 2, 0, 0, DType::uint16},
      {"int16", 2, 0, 0, DType::int16},
      {"uint32", 4, 0, 0, DType::uint32},
      {"int32", 4, 0, 0, DType::int32},
      {"uint64", 8, 0, 0, DType::uint64},
      {"int64", 8, 0, 0, DType::int64},
      {"float8_e4m3fn", 1, 4, -6, DType::float8_e4m3fn},
      {"float8_e4m3fnuz", 1, 4, -7, DType::float8_e4m3fnuz},
      {"float8_e5m2", 1, 3, -14, DType::float8_e5m2},
      {"float8_e5m2fnuz", 1, 3, -15, DType::float8_e5m2fnuz},
      {"float8_e8m0fnu", 1, 1, -127, DType::float8_e8m0fnu},
      {"float16", 2, 11, -14, DType::float16},
      {"bfloat16", 2, 8, -126, DType::bfloat16},
      {"float32", 4, 24, -126, DType::float32},
      {"float64", 8, 53, -1022, DType::float64},
      {"complex32", 4, 11, -14, DType::float16},
      {"complex64", 8, 24, -126, DType::float32},
      {"complex128", 16, 53, -1022, DType::float64},
  }};
  const auto index = static_cast<size_t>(dtype);
  return kInfo[index < kDTypeCount ? index : 0];
}

double unit_roundoff(DType dtype) {
  const int precision = dtype_info(dtype).precision;
  return precision == 0 ? 0.0 : 1 / static_cast<double>(uint64_t{1} << precision);
}

}  // namespace numtrace
