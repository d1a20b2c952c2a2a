#include "analyzer/sequence.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace numtrace {
namespace {

using Positions = std::vector<std::pair<uint32_t, uint32_t>>;

// Bounds the work on adversarial input; what is left stays unaligned.
constexpr int kDeepestNesting = 24;

struct Interval {
  uint32_t a_begin, a_end, b_begin, b_end;
  int depth;
};

std::vector<std::pair<uint64_t, uint32_t>> sorted_by_key(std::span<const uint64_t> keys,
                                                         uint32_t begin, uint32_t end) {
  std::vector<std::pair<uint64_t, uint32_t>> sorted;
  sorted.reserve(end - begin);
  for (uint32_t i = begin; i < end; ++i) sorted.emplace_back(keys[i], i);
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

// The n-th occurrence of a key goes with the n-th. Keys whose counts differ are a guess, and are
// used only when there is nothing better.
Positions find_anchors(std::span<const uint64_t> a, std::span<const uint64_t> b,
                       const Interval& stretch) {
  const auto left = sorted_by_key(a, stretch.a_begin, stretch.a_end);
  const auto right = sorted_by_key(b, stretch.b_begin, stretch.b_end);
  Positions sure;
  Positions guessed;
  for (size_t i = 0, j = 0; i < left.size() && j < right.size();) {
    const uint64_t key = std::min(left[i].first, right[j].first);
    const size_t first_i = i;
    const size_t first_j = j;
    while (i < left.size() && left[i].first == key) ++i;
    while (j < right.size() && right[j].first == key) ++j;
    Positions& anchors = i - first_i == j - first_j ? sure : guessed;
    for (size_t n = 0; n < std::min(i - first_i, j - first_j); ++n) {
      anchors.emplace_back(left[first_i + n].second, right[first_j + n].second);
    }
  }
  Positions& anchors = sure.empty() ? guessed : sure;
  std::sort(anchors.begin(), anchors.end());
  return std::move(anchors);
}

Positions longest_increasing(const Positions& anchors) {
  std::vector<size_t> tails;
  std::vector<size_t> previous(anchors.size());
  for (size_t i = 0; i < anchors.size(); ++i) {
    const auto place = std::ranges::lower_bound(tails, anchors[i].second, {},
                                                [&](size_t at) { return anchors[at].second; });
    previous[i] = place == tails.begin() ? i : *(place - 1);
    if (place == tails.end()) {
      tails.push_back(i);
    } else {
      *place = i;
    }
  }
  Positions chain(tails.size());
  for (size_t n = tails.size(), at = n == 0 ? 0 : tails.back(); n > 0; --n, at = previous[at]) {
    chain[n - 1] = anchors[at];
  }
  return chain;
}

}  // namespace

Positions align_sequences(std::span<const uint64_t> a, std::span<const uint64_t> b) {
  Positions aligned;
  std::vector<Interval> pending{
      {0, static_cast<uint32_t>(a.size()), 0, static_cast<uint32_t>(b.size()), 0}};
  while (!pending.empty()) {
    Interval rest = pending.back();
    pending.pop_back();
    const auto both_left = [&] { return rest.a_begin < rest.a_end && rest.b_begin < rest.b_end; };
    while (both_left() && a[rest.a_begin] == b[rest.b_begin]) {
      aligned.emplace_back(rest.a_begin++, rest.b_begin++);
    }
    while (both_left() && a[rest.a_end - 1] == b[rest.b_end - 1]) {
      aligned.emplace_back(--rest.a_end, --rest.b_end);
    }
    if (!both_left() || ++rest.depth > kDeepestNesting) continue;
    const Positions anchors = longest_increasing(find_anchors(a, b, rest));
    for (const auto& [i, j] : anchors) {
      if (i > rest.a_begin && j > rest.b_begin) {
        pending.push_back({rest.a_begin, i, rest.b_begin, j, rest.depth});
      }
      aligned.emplace_back(i, j);
      std::tie(rest.a_begin, rest.b_begin) = std::pair(i + 1, j + 1);
    }
    if (!anchors.empty()) pending.push_back(rest);
  }
  if (!std::ranges::is_sorted(aligned)) std::sort(aligned.begin(), aligned.end());
  return aligned;
}

}  // namespace numtrace
