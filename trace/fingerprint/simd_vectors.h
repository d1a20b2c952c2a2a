#pragma once

// What the loops of one instruction set have in common.

#include <hwy/highway.h>

#include <type_traits>

#include "trace/fingerprint/simd.h"

namespace numtrace::fp::NUMTRACE_SET {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kStripColumns>;
inline constexpr uint32_t kWidth = hn::MaxLanes(Doubles());

template <DType kType>
HWY_INLINE hn::Vec<Doubles> load_values(const char* data, uint32_t index) {
  const hn::Rebind<float, Doubles> floats;
  if constexpr (kType == DType::float64) {
    return hn::LoadU(Doubles(), reinterpret_cast<const double*>(data) + index);
  } else if constexpr (kType == DType::float32) {
    return hn::PromoteTo(Doubles(),
                         hn::LoadU(floats, reinterpret_cast<const float*>(data) + index));
  } else {
    using Half = std::conditional_t<kType == DType::float16, hwy::float16_t, hwy::bfloat16_t>;
    const auto halves =
        hn::LoadU(hn::Rebind<Half, Doubles>(), reinterpret_cast<const Half*>(data) + index);
    return hn::PromoteTo(Doubles(), hn::PromoteTo(floats, halves));
  }
}

HWY_INLINE void accumulate(double* sums, hn::Vec<Doubles> terms) {
  hn::StoreU(hn::Add(hn::LoadU(Doubles(), sums), terms), Doubles(), sums);
}

HWY_INLINE double sum_of_lanes(hn::Vec<Doubles> terms) {
  return hn::GetLane(hn::SumOfLanes(Doubles(), terms));
}

}  // namespace numtrace::fp::NUMTRACE_SET
