#include "analyzer/join/combine.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "analyzer/keys.h"

namespace numtrace {

Fingerprint totals_of(Pieces pieces) {
  Fingerprint total{.min = pieces[0]->min, .max = pieces[0]->max};
  for (const Fingerprint* piece : pieces) {
    total.hash = combine_keys(total.hash, piece->hash);
    total.count += piece->count;
    total.nan_count += piece->nan_count;
    total.pos_inf_count += piece->pos_inf_count;
    total.min = std::min(total.min, piece->min);
    total.max = std::max(total.max, piece->max);
    if (total.min_magnitude == 0 ||
        (piece->min_magnitude > 0 && piece->min_magnitude < total.min_magnitude))
      total.min_magnitude = piece->min_magnitude;
    total.sum += piece->sum;
    total.sum_squares += piece->sum_squares;
  }
  return total;
}

Fingerprint fingerprint_of_number(double number) {
  const int64_t one = 1;
  return reference_fingerprint({&number, DType::float64, 1, &one, &one});
}

Fingerprint sum_of(Pieces pieces) {
  Fingerprint sum = totals_of(pieces);
  sum.count = pieces[0]->count;
  sum.sum_squares = sum.min = sum.max = 0;
  for (const Fingerprint* piece : pieces) {
    sum.min += piece->min;
    sum.max += piece->max;
    for (size_t i = 0; i < kSketchBuckets; ++i) {
      if (std::isfinite(piece->sketch[i])) sum.sketch[i] += piece->sketch[i];
    }
  }
  for (const double projection : sum.sketch) sum.sum_squares += projection * projection;
  return sum;
}

Fingerprint fingerprint_of_tokens(Pieces pieces, std::span<const RowSignature> tokens,
                                  uint64_t features) {
  const Fingerprint all = totals_of(pieces);
  Fingerprint common{.count = tokens.size() * features,
                     .min = all.min,
                     .max = all.max,
                     .min_magnitude = all.min_magnitude};
  common.sum = all.sum * static_cast<double>(common.count) / static_cast<double>(all.count);
  double present = 0;
  for (size_t token = 0; token < tokens.size(); ++token) {
    const RowSignature& row = tokens[token];
    if (row.norm < 0) continue;
    ++present;
    common.sum_squares += static_cast<double>(row.norm) * row.norm;
    common.hash = combine_keys(common.hash, std::bit_cast<uint32_t>(row.projections[0]));
    // Each token has buckets and a sign of its own, so that errors which tokens share do not add
    // up.
    const uint64_t random = combine_keys(token, token) >> 32U;
    for (uint32_t k = 0; k < kRowProjections; ++k) {
      common.sketch[(k + random / 2) % kSketchBuckets] +=
          random % 2 == 0 ? row.projections[k] : -row.projections[k];
    }
  }
  if (present > 0) common.sum_squares *= static_cast<double>(tokens.size()) / present;
  return common;
}

}  // namespace numtrace
