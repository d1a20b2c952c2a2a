#include "store/read/fingerprint_cache.h"

#include <algorithm>

#include "store/read/validate.h"

namespace numtrace {
namespace {

constexpr size_t kCachedBlocks = 128;  // 24 MB

bool counts_add_up(const Fingerprint& fingerprint) {
  uint64_t rest = fingerprint.count;
  for (const uint64_t part : {fingerprint.nan_count, fingerprint.pos_inf_count,
                              fingerprint.neg_inf_count, fingerprint.mask_count}) {
    if (part > rest) return false;
    rest -= part;
  }
  return true;
}

}  // namespace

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
  table_.check_range(0, distinct);
  window.fingerprints.reserve(distinct);
  FingerprintId previous = kNone;
  for (const uint64_t use : uses) {
    const auto id = static_cast<FingerprintId>(use >> 32U);
    if (id != previous) window.fingerprints.push_back(row(id));
    previous = id;
    reference(use & UINT32_MAX) = static_cast<FingerprintId>(window.fingerprints.size() - 1);
  }
}

const Fingerprint& FingerprintCache::row(FingerprintId id) {
  table_.check_range(id, 1);
  const uint64_t block_rows = table_of<Fingerprint>().chunk_rows;
  const uint64_t first = id / block_rows * block_rows;
  const auto cached = std::ranges::find(blocks_, first, &Block::first);
  if (cached != blocks_.end()) {
    blocks_.splice(blocks_.begin(), blocks_, cached);
  } else {
    if (blocks_.size() == kCachedBlocks) blocks_.pop_back();
    auto rows = table_.read(first, std::min(block_rows, table_.size() - first));
    require(std::ranges::all_of(rows, counts_add_up), "a fingerprint");
    blocks_.push_front({first, std::move(rows)});
  }
  return blocks_.front().rows[id - first];
}

}  // namespace numtrace
