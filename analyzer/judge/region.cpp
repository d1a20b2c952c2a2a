#include "analyzer/judge/region.h"

#include <algorithm>
#include <set>

namespace numtrace {
namespace {

constexpr size_t kLargestRegion = 256;

// Outputs on the way to `start`, as long as `enter` lets the walk go on.
template <class Enter>
std::vector<Index> walk_back(const Graph& graph, Index start, Enter enter) {
  std::vector<Index> found;
  const auto add = [&](Index input, Index writer) {
    if (found.size() < kLargestRegion && std::ranges::find(found, writer) == found.end() &&
        enter(input, writer, found.empty())) {
      found.push_back(writer);
    }
  };
  const auto add_writers = [&](Index input) {
    if (graph.tensors[input].is_output) add(input, input);
    for (const Index writer : graph.writers(input)) add(input, writer);
  };
  if (graph.tensors[start].is_output) {
    found.push_back(start);
  } else {
    add_writers(start);
  }
  for (size_t next = 0; next < found.size(); ++next) {
    for (const Index input : graph.sources(found[next])) add_writers(input);
  }
  return found;
}

std::set<uint64_t> modules_behind(const Graph& graph, const std::vector<Index>& outputs) {
  std::set<uint64_t> modules;
  for (const Index output : outputs) {
    for (const Origin& origin : graph.origins(output))
      modules.insert(graph.words.module_key(origin.scope));
  }
  return modules;
}

}  // namespace

Region find_region(const Graphs& graphs, const Standings& standings, const Pair& pair,
                   size_t lead) {
  const auto walk = [&](size_t side, bool past_vouched, const auto& belongs) {
    const std::vector<Standing>& standing = standings[side];
    const Index start = pair.tensor[side];
    return walk_back(*graphs[side], start, [&](Index input, Index writer, bool is_first) {
      if (input != start && standing[input] == Standing::checked) return false;
      if (standing[writer] == Standing::checked) return false;
      return is_first ||
             ((past_vouched || standing[writer] == Standing::unchecked) && belongs(writer));
    });
  };
  const auto anything = [](Index /*writer*/) { return true; };
  Region region;
  region.outputs[lead] = walk(lead, true, anything);
  // A residual stream reaches far back, but earlier comparisons have already passed it.
  constexpr size_t kFewModules = 3;
  if (modules_behind(*graphs[lead], region.outputs[lead]).size() > kFewModules) {
    region.outputs[lead] = walk(lead, false, anything);
  }
  // Generated code keeps buffers of its own that have no counterpart, far back.
  const size_t other = 1 - lead;
  const std::set<uint64_t> modules = modules_behind(*graphs[lead], region.outputs[lead]);
  region.outputs[other] = walk(other, false, [&](Index writer) {
    const auto own = modules_behind(*graphs[other], {writer});
    return modules.empty() || std::ranges::includes(modules, own);
  });
  return region;
}

void vouch_for_sources(const Graph& graph, const std::vector<bool>& resized, Index checked,
                       std::vector<Standing>& standing) {
  thread_local std::vector<Index> pending;
  pending.assign(1, checked);
  const auto vouch = [&](Index tensor) {
    if (standing[tensor] != Standing::unchecked || resized[graph.tensors[tensor].node]) return;
    standing[tensor] = Standing::vouched;
    pending.push_back(tensor);
  };
  while (!pending.empty()) {
    const Index tensor = pending.back();
    pending.pop_back();
    const auto sources =
        graph.tensors[tensor].is_output ? graph.sources(tensor) : graph.writers(tensor);
    std::ranges::for_each(sources, vouch);
  }
}

}  // namespace numtrace
