#include "inject/recorder/ranges.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "inject/recorder/per_process.h"

namespace numtrace {
namespace {

struct OpenRange {
  pthread_t thread;
  const void* domain;
  uint64_t id;  // 0 for a pushed one.
  std::string name;
};

// Few are open at any time, so one list serves all threads.
struct RangeList {
  std::mutex mutex;
  std::vector<OpenRange> open;
  uint64_t last_id = 0;
  std::unordered_set<std::string> names;
};

thread_local bool thread_uses_ranges = false;

RangeList& range_list() { return KeptAcrossFork<RangeList>::get(); }

auto on_own_stack(const void* domain) {
  return [domain, self = pthread_self()](const OpenRange& range) {
    return range.thread == self && range.domain == domain && range.id == 0;
  };
}

}  // namespace

int push_range(const void* domain, std::string name) {
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  thread_uses_ranges = true;
  list.open.push_back({pthread_self(), domain, 0, std::move(name)});
  return static_cast<int>(std::ranges::count_if(list.open, on_own_stack(domain))) - 1;
}

int pop_range(const void* domain) {
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  const auto top = std::find_if(list.open.rbegin(), list.open.rend(), on_own_stack(domain));
  if (top == list.open.rend()) return -1;
  list.open.erase(std::next(top).base());
  return static_cast<int>(std::ranges::count_if(list.open, on_own_stack(domain)));
}

uint64_t start_range(std::string name) {
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  thread_uses_ranges = true;
  list.open.push_back({pthread_self(), nullptr, ++list.last_id, std::move(name)});
  return list.last_id;
}

void end_range(uint64_t id) {
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  std::erase_if(list.open, [&](const OpenRange& range) { return id != 0 && range.id == id; });
}

std::string open_ranges() {
  std::string path;
  if (!thread_uses_ranges) return path;
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  for (const OpenRange& range : list.open) {
    if (range.thread == pthread_self()) path += (path.empty() ? "" : "/") + range.name;
  }
  return path;
}

const char* lasting_name(const std::string& name) {
  RangeList& list = range_list();
  const std::lock_guard lock(list.mutex);
  return list.names.insert(name).first->c_str();
}

}  // namespace numtrace
