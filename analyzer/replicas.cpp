#include "analyzer/replicas.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/doubts.h"
#include "analyzer/judge/arguments.h"
#include "analyzer/judge/describe.h"

namespace numtrace {
namespace {

constexpr uint32_t kReplicaWindowOps = 50'000;

bool gives_every_rank_the_same(const Graph& graph, const Node& node) {
  if (node.op->kind != OpKind::collective) return false;
  const std::string& name = graph.words.text(node.op->name);
  constexpr std::string_view kNames[] = {"allreduce", "all_reduce", "broadcast", "allgather",
                                         "all_gather"};
  return std::ranges::any_of(
      kNames, [&](std::string_view part) { return name.find(part) != std::string::npos; });
}

// Two ranks, window by window. A replica is a tensor that a collective, and the same work on both
// ranks after it, have made equal.
class ReplicaCheck {
 public:
  explicit ReplicaCheck(Judgement& judgement) : judgement_(judgement) {}

  uint64_t replicas = 0;

  void check(const Graphs& graphs) {
    const Alignment alignment = align(graphs);
    const Graph& graph = *graphs[1];
    Standings standings{std::vector<Standing>(graphs[0]->tensors.size()),
                        std::vector<Standing>(graph.tensors.size())};
    for (const Node& node : graph.nodes) {
      bool reads_replica = false;
      bool inputs_equal = (node.op->flags & kOpRandom) == 0;
      for (const Index input : graph.inputs(node)) {
        const Pair* pair = firm_pair(alignment, input);
        const bool is_replica = pair != nullptr && holds_replica(graphs, *pair);
        if (is_replica) hold_equal(graphs, alignment, *pair, standings);
        reads_replica |= is_replica;
        inputs_equal &= pair != nullptr && pair->distance.identical;
      }
      for (const Index output : graph.outputs(node)) {
        const Pair* pair = firm_pair(alignment, output);
        const uint64_t storage = graph.value(output).storage;
        // Whatever an optimizer is given, the parameters must stay equal.
        const bool updates_replica =
            node.op->phase == Phase::optimizer && storages_.contains(storage);
        const bool must_agree =
            pair != nullptr &&
            (updates_replica || (reads_replica && inputs_equal && same_call(graphs, *pair)));
        const bool is_replica = must_agree ? hold_equal(graphs, alignment, *pair, standings)
                                           : gives_every_rank_the_same(graph, node);
        if (is_replica) {
          storages_.insert(storage);
        } else if (pair != nullptr || node.op->kind == OpKind::collective) {
          // A write on one rank only leaves the storage listed, so its next reader shows it.
          storages_.erase(storage);
        }
      }
    }
    for (size_t side = 0; side < 2; ++side) {
      judgement_.coverage[side].add_window(*graphs[side], alignment, side, standings[side]);
    }
  }

 private:
  static const Pair* firm_pair(const Alignment& alignment, Index tensor) {
    const Pair* pair = alignment.pair(1, tensor);
    return pair != nullptr && pair->firm ? pair : nullptr;
  }

  static bool same_call(const Graphs& graphs, const Pair& pair) {
    return argument_differences(graphs, graphs[0]->node_of(pair.tensor[0]),
                                graphs[1]->node_of(pair.tensor[1]), 0)
        .empty();
  }

  // Ranks may take different slices of a replica, and belong to different groups.
  [[nodiscard]] bool holds_replica(const Graphs& graphs, const Pair& pair) const {
    const Value& value = graphs[1]->value(pair.tensor[1]);
    const auto group = [&](size_t side) {
      const Graph& graph = *graphs[side];
      return graph.words.key(graph.node_of(shown_tensor(graph, pair.tensor[side])).op->group);
    };
    return storages_.contains(value.storage) && value.storage != 0 &&
           value.offset == graphs[0]->value(pair.tensor[0]).offset && group(0) == group(1);
  }

  bool hold_equal(const Graphs& graphs, const Alignment& alignment, const Pair& pair,
                  Standings& standings) {
    ++replicas;
    if (!pair.distance.identical) {
      report(graphs, alignment, pair);
      storages_.erase(graphs[1]->value(pair.tensor[1]).storage);
    }
    for (size_t side = 0; side < 2; ++side) standings[side][pair.tensor[side]] = Standing::checked;
    return pair.distance.identical;
  }

  void report(const Graphs& graphs, const Alignment& alignment, const Pair& pair) {
    Region region;
    for (size_t side = 0; side < 2; ++side)
      region.outputs[side] = {shown_tensor(*graphs[side], pair.tensor[side])};
    // If only one rank wrote to it, that is the later write.
    const Both<const Node*> nodes{&graphs[0]->node_of(region.outputs[0][0]),
                                  &graphs[1]->node_of(region.outputs[1][0])};
    const bool first_rank_alone =
        alignment.partners[0][nodes[0] - graphs[0]->nodes.data()] == kNone &&
        alignment.partners[1][nodes[1] - graphs[1]->nodes.data()] != kNone;
    Finding finding = describe_region(graphs, alignment, region, pair, first_rank_alone ? 0 : 1);
    if (nodes[0]->name_key == nodes[1]->name_key) {
      std::ranges::move(argument_differences(graphs, *nodes[0], *nodes[1], 0),
                        std::back_inserter(finding.differences));
    }
    finding.kind = FindingKind::replica;
    finding.output_error = pair.distance.error();
    finding.ranks = {finding.place.rank};
    finding.by_step = {{finding.place.step, finding.output_error}};
    finding.note = fmt::format("A is rank {} and B is rank {}.", graphs[0]->words.process().rank,
                               graphs[1]->words.process().rank);
    fold_finding(judgement_.findings, std::move(finding));
  }

  Judgement& judgement_;
  std::set<uint64_t> storages_;  // Of the second rank, that hold replicas.
};

uint64_t check_rank(TraceSource& trace, const Both<size_t>& index, ProcessComparison& comparison) {
  const Both<const Process*> processes{&trace.run().processes[index[0]],
                                       &trace.run().processes[index[1]]};
  const Both<Vocabulary> words{Vocabulary(*processes[0]), Vocabulary(*processes[1])};
  comparison.processes = {index[0], index[1]};
  ReplicaCheck check(comparison.judgement);
  for (const Both<OpRange>& window : plan_windows(processes, kReplicaWindowOps).windows) {
    const Graph a(words[0], trace.read(index[0], window[0].begin, window[0].end));
    const Graph b(words[1], trace.read(index[1], window[1].begin, window[1].end));
    check.check({&a, &b});
  }
  return check.replicas;
}

}  // namespace

Result compare_ranks(TraceSource& trace) {
  const Run& run = trace.run();
  std::vector<ProcessComparison> comparisons;
  std::optional<size_t> first;
  uint64_t replicas = 0;
  for (size_t index = 0; index < run.processes.size(); ++index) {
    const Process& process = run.processes[index];
    if (process.op_count == 0) continue;
    if (!first || run.processes[*first].attempt != process.attempt) first = index;
    if (run.processes[*first].rank == process.rank) continue;
    replicas += check_rank(trace, {*first, index}, comparisons.emplace_back());
  }
  Result result = gather_results({&run, &run}, comparisons);
  result.replicas = replicas;
  doubt_recording(run, "the run", result);
  if (replicas == 0) {
    result.doubts.emplace_back(comparisons.empty()
                                   ? "the trace holds fewer than two ranks"
                                   : "no rank read what a collective had given to all");
  }
  result.incomplete = !result.doubts.empty();
  result.verdict = verdict_for(result, /*bits_differ=*/false);
  return result;
}

}  // namespace numtrace
