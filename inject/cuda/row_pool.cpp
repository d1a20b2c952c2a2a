#include "inject/cuda/row_pool.h"

#include <algorithm>

namespace numtrace::cuda {

RowPool::Lease RowPool::lease(uint64_t count) {
  std::unique_lock lock(mutex_);
  const auto range = std::ranges::find_if(free_, [&](auto free) { return free.second >= count; });
  if (range == free_.end()) return nullptr;
  range->second -= count;
  const Rows rows{range->first + range->second, count};
  if (range->second == 0) free_.erase(range);
  lock.unlock();
  return {new Rows(rows), [this](const Rows* leased) {
            give_back(*leased);
            delete leased;
          }};
}

void RowPool::give_back(Rows rows) {
  const std::lock_guard lock(mutex_);
  if (const auto next = free_.find(rows.first + rows.count); next != free_.end()) {
    rows.count += next->second;
    free_.erase(next);
  }
  const auto before = std::make_reverse_iterator(free_.lower_bound(rows.first));
  if (before != free_.rend() && before->first + before->second == rows.first) {
    before->second += rows.count;
  } else {
    free_.emplace(rows.first, rows.count);
  }
}

}  // namespace numtrace::cuda
