#include "cli/traces.h"

#include <algorithm>
#include <stdexcept>

#include "collector/pending.h"
#include "collector/publish.h"
#include "store/read/locate.h"

namespace numtrace {

std::unique_ptr<TraceSource> collect_and_open(const std::string& name) {
  return open_trace(name, collect_and_locate(name));
}

void refuse_outdated(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto later = later_recordings(name);
    const auto is_named = [&](const std::filesystem::path& trace) {
      return std::ranges::any_of(names, [&](const std::string& other) {
        return std::filesystem::weakly_canonical(other) == std::filesystem::weakly_canonical(trace);
      });
    };
    if (later.empty() || std::ranges::any_of(later, is_named)) continue;
    throw std::runtime_error(name + " is not the latest run of that name, which was recorded to " +
                             later.back().string() +
                             "; name that file, or give one of the two another name");
  }
}

}  // namespace numtrace
