#include "cli/summary.h"

#include <set>

#include "cli/terminal.h"

namespace numtrace {

std::string count_of(uint64_t count, std::string_view one, std::string_view many) {
  std::string text = std::to_string(count);
  for (size_t place = text.size(); place > 3; place -= 3) text.insert(place - 3, ",");
  text += " ";
  if (count != 1 && !many.empty()) return text.append(many);
  return text.append(one).append(count == 1 ? "" : "s");
}

std::string describe_size(const Run& run) {
  uint64_t ops = 0;
  std::set<uint32_t> ranks;
  for (const Process& process : run.processes) {
    ops += process.op_count;
    ranks.insert(process.rank);
  }
  return count_of(ops, "operator") +
         (ranks.size() > 1 ? " on " + count_of(ranks.size(), "rank") : "");
}

void announce_trace(const Run& run) {
  const auto relative = run.path.lexically_relative(std::filesystem::current_path());
  const bool is_below = !relative.empty() && *relative.begin() != "..";
  const std::string name = is_below ? relative : run.path;
  if (!run.why_empty.empty()) return notify("wrote " + name + ", which is empty: " + run.why_empty);
  notify("wrote " + name + " (" + describe_size(run) +
         (run.finished ? "" : "; the run " + run.ending) + ")");
}

}  // namespace numtrace
