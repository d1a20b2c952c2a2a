#include "inject/torch/forward_links.h"

#include <algorithm>

namespace numtrace::torch {
namespace {

constexpr size_t kMaxLinksPerThread = 1U << 18U;
constexpr size_t kMaxLinkedThreads = 1024;
// A node further from the last link was made while nothing was being recorded.
constexpr int64_t kMaxNodesPerOperator = 16;

}  // namespace

void ForwardLinks::add(uint64_t thread, int64_t sequence, ForwardLink link) {
  const std::lock_guard lock(mutex_);
  if (threads_.size() > kMaxLinkedThreads) threads_.erase(threads_.begin());
  std::deque<Entry>& entries = threads_[thread];
  if (!entries.empty() && entries.back().sequence == sequence) entries.pop_back();
  if (entries.size() == kMaxLinksPerThread) entries.pop_front();
  entries.push_back({sequence, link});
}

ForwardLink ForwardLinks::find(uint64_t thread, int64_t sequence) {
  const std::lock_guard lock(mutex_);
  const std::deque<Entry>& entries = threads_[thread];
  auto entry = std::ranges::upper_bound(entries, sequence, {}, &Entry::sequence);
  if (entry == entries.begin()) return {};
  --entry;
  return sequence - entry->sequence < kMaxNodesPerOperator ? entry->link : ForwardLink{};
}

}  // namespace numtrace::torch
