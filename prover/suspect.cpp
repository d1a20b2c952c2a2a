#include "prover/suspect.h"

#include <algorithm>
#include <stdexcept>

#include "analyzer/compare.h"

namespace numtrace {
namespace {

bool lies_in(const Graph& graph, ValueId value) {
  return value >= graph.window.first_value &&
         value - graph.window.first_value < graph.tensors.size();
}

class SuspectFinder {
 public:
  SuspectFinder(const Finding& finding, std::span<const uint64_t> detours)
      : finding_(finding), detours_(detours) {}

  void read(const Both<size_t>& processes, const Checks& checks) {
    const Graph& b = *checks.graphs[1];
    if (processes[1] == finding_.sides[1].process && lies_in(b, finding_.sides[1].output)) {
      describe_first_occurrence(checks);
    }
    // The first error hides later occurrences from the judge, so they are found by their site.
    for (Index tensor = 0; tensor < b.tensors.size(); ++tensor) {
      if (!std::ranges::binary_search(finding_.sides[1].sites, b.site(tensor))) continue;
      if (const auto transfer = transfer_into(checks, tensor, {}))
        suspect.outputs.push_back(*transfer);
    }
  }

  Suspect suspect;
  bool found = false;

 private:
  void describe_first_occurrence(const Checks& checks) {
    found = true;
    for (size_t side = 0; side < 2; ++side) {
      suspect.replays[side] = replay_of(*checks.graphs[side], finding_.sides[side], side);
    }
    const Graph& b = *checks.graphs[1];
    for (const Node& node : b.nodes) {
      if (!is_member(finding_.sides[1], b.id(*node.op))) continue;
      for (const Index input : b.inputs(node)) add_input(checks, input);
    }
  }

  void add_input(const Checks& checks, Index input) {
    const Graph& b = *checks.graphs[1];
    const auto writers = b.writers(input);
    const auto is_inside = [&](Index writer) {
      return is_member(finding_.sides[1], b.value(writer).op);
    };
    const auto add = [&](Index tensor) {
      const auto transfer = transfer_into(checks, tensor, detours_);
      if (transfer) suspect.inputs.push_back(*transfer);
      return transfer.has_value();
    };
    if (b.tensors[input].fingerprint == nullptr || b.tensors[input].count == 0 ||
        std::ranges::any_of(writers, is_inside) || add(input)) {
      return;
    }
    if (writers.empty() || !std::ranges::all_of(writers, add)) ++suspect.unmatched_inputs;
  }

  const Finding& finding_;
  std::span<const uint64_t> detours_;
};

}  // namespace

Suspect find_suspect_tensors(TraceSource& a, TraceSource& b, const Finding& finding,
                             std::span<const uint64_t> detours) {
  SuspectFinder finder(finding, detours);
  compare(a, b, {.on_checks = std::bind_front(&SuspectFinder::read, &finder)});
  if (!finder.found) throw std::runtime_error("the finding has no tensor in run B");
  return std::move(finder.suspect);
}

}  // namespace numtrace
