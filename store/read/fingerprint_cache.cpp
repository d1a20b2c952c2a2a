#include "store/read/fingerprint_cache.h"

#include <algorithm>

#include "store/read/validate.h"

namespace numtrace {
namespace {

bool counts_add_up(const Fingerprint& fingerprint) {
  uint64_t rest = fingerprint.count;
  for (const uint64_t part : {fingerprint.nan_count, fingerprint.pos_inf_count,
                              fingerprint.neg_inf_count, fingerprint.mask_count}) {
    if (part > rest) return false;
    rest -= part;
  }
  return true;
}

void validate_fingerprints(std::span<const Fingerprint> rows) {
  require(std::ranges::all_of(rows, counts_add_up), "a fingerprint");
}

}  // namespace

FingerprintCache::FingerprintCache(const hdf5::Handle& process, uint64_t max_bytes)
    : cache_(process, max_bytes, validate_fingerprints) {}

void FingerprintCache::attach(Window& window) {
  // A use holds the fingerprint's row in its high 32 bits and the user's index in the low ones.
  // Sorting the uses lets each block be read once.
  std::vector<uint64_t> uses;
  const size_t values = window.values.size();
  const auto reference = [&](size_t place) -> FingerprintId& {
    return place < values ? window.values[place].fingerprint
                          : window.samples[place - values].fingerprint;
  };
  for (size_t place = 0; place < values + window.samples.size(); ++place) {
    if (reference(place) != kNone) uses.push_back(uint64_t{reference(place)} << 32U | place);
  }
  std::ranges::sort(uses);

  size_t distinct = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (i == 0 || uses[i] >> 32U != uses[i - 1] >> 32U) ++distinct;
  }
  cache_.table().check_range(0, distinct);
  window.fingerprints.reserve(distinct);
  FingerprintId previous = kNone;
  for (const uint64_t use : uses) {
    const auto id = static_cast<FingerprintId>(use >> 32U);
    if (id != previous) window.fingerprints.push_back(cache_.rows_from(id).front());
    previous = id;
    reference(use & UINT32_MAX) = static_cast<FingerprintId>(window.fingerprints.size() - 1);
  }
}

}  // namespace numtrace
