#include "prover/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "analyzer/scalars.h"

namespace numtrace {
namespace {

// For the types of up to 16 bits, whose positive numbers ascend with their bits.
class SmallFloatEncoder {
 public:
  explicit SmallFloatEncoder(DType dtype) : sign_(1U << (8U * dtype_info(dtype).size - 1)) {
    for (uint32_t bits = 0; bits < sign_ && std::isfinite(fp::decode(dtype, bits)); ++bits) {
      values_.push_back(fp::decode(dtype, bits));
    }
    const bool sign_is_nan = std::isnan(fp::decode(dtype, sign_));
    nan_ = sign_is_nan ? sign_ : sign_ - 1;
    has_negative_zero_ = !sign_is_nan;
    // Beyond the largest number comes inf, or NaN in a type without one.
    values_.push_back(2 * values_.back() - values_[values_.size() - 2]);
  }

  uint32_t operator()(double value) const {
    if (std::isnan(value)) return nan_;
    const double magnitude = std::min(std::abs(value), values_.back());
    auto bits =
        static_cast<uint32_t>(std::ranges::lower_bound(values_, magnitude) - values_.begin());
    if (bits > 0) {
      const double middle = (values_[bits - 1] + values_[bits]) / 2;
      if (magnitude < middle || (magnitude == middle && bits % 2 == 1)) --bits;
    }
    return std::signbit(value) && (bits != 0 || has_negative_zero_) ? bits | sign_ : bits;
  }

 private:
  uint32_t sign_;
  uint32_t nan_ = 0;
  bool has_negative_zero_ = true;
  std::vector<double> values_;
};

template <class Encode>
Elements encode_all(const Scalars& scalars, DType to, const Encode& encode) {
  const size_t size = dtype_info(dtype_info(to).scalar).size;
  Elements result{std::vector<std::byte>(scalars.count() * size), to};
  for (size_t i = 0; i < scalars.count(); ++i) {
    const auto bits = static_cast<uint64_t>(encode(scalars[i]));
    std::memcpy(&result.bytes[i * size], &bits, size);
  }
  return result;
}

enum class ScalarKind : uint8_t { ordinary, masked, infinite, not_a_number };

ScalarKind kind_of_scalar(double value, double mask_limit) {
  if (std::isnan(value)) return ScalarKind::not_a_number;
  if (value <= mask_limit) return ScalarKind::masked;
  return std::isinf(value) ? ScalarKind::infinite : ScalarKind::ordinary;
}

}  // namespace

bool is_convertible(DType from, DType to) {
  if (from == to) return true;
  return from != DType::bytes && to != DType::bytes && to != DType::float8_e8m0fnu &&
         is_complex(from) == is_complex(to) && (is_floating(to) || !is_floating(from));
}

Elements convert(Elements elements, DType to) {
  if (elements.dtype == to) return elements;
  const Scalars scalars({elements.bytes, elements.dtype});
  const DType scalar = dtype_info(to).scalar;
  if (scalar == DType::float64) {
    return encode_all(scalars, to, [](double x) { return std::bit_cast<uint64_t>(x); });
  }
  if (scalar == DType::float32) {
    return encode_all(scalars, to,
                      [](double x) { return std::bit_cast<uint32_t>(static_cast<float>(x)); });
  }
  if (is_floating(scalar)) return encode_all(scalars, to, SmallFloatEncoder(scalar));
  if (scalar == DType::boolean) return encode_all(scalars, to, [](double x) { return x != 0; });
  return encode_all(scalars, to, [](double x) { return std::llrint(x); });
}

Distance exact_distance(const Elements& a, const Elements& b) {
  const Scalars left({a.bytes, a.dtype});
  const Scalars right({b.bytes, b.dtype});
  Distance distance{.identical = a.dtype == b.dtype && a.bytes == b.bytes,
                    .size_differs = left.count() != right.count()};
  if (distance.size_differs) return distance;
  const double mask_limit = std::max(fp::mask_limit(dtype_info(a.dtype).scalar),
                                     fp::mask_limit(dtype_info(b.dtype).scalar));
  long double differences = 0;
  Both<long double> squares{};
  for (size_t i = 0; i < left.count(); ++i) {
    const double x = left[i];
    const double y = right[i];
    const ScalarKind kind = kind_of_scalar(x, mask_limit);
    if (kind != kind_of_scalar(y, mask_limit)) {
      (std::isfinite(x) && std::isfinite(y) ? distance.mask_differs : distance.nonfinite_differs) =
          true;
    } else if (kind == ScalarKind::ordinary) {
      differences += (static_cast<long double>(x) - y) * (static_cast<long double>(x) - y);
      squares[0] += static_cast<long double>(x) * x;
      squares[1] += static_cast<long double>(y) * y;
    }
  }
  distance.absolute = static_cast<double>(std::sqrt(differences));
  distance.norm = static_cast<double>(std::sqrt(std::max(squares[0], squares[1])));
  return distance;
}

double exact_error(const Elements& a, const Elements& b) {
  const Distance distance = exact_distance(a, b);
  return distance.is_measurable() ? distance.relative() : HUGE_VAL;
}

}  // namespace numtrace
