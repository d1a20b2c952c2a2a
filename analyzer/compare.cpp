#include "analyzer/compare.h"

#include <atomic>
#include <future>
#include <map>

#include "analyzer/conclude.h"
#include "analyzer/exact_figures.h"
#include "analyzer/load/samples.h"

namespace numtrace {
namespace {

using Sources = Both<TraceSource*>;

// Processes go together by attempt, rank, and order within the rank.
std::vector<ProcessComparison> pair_processes(const Sources& sources) {
  std::map<std::tuple<uint32_t, uint32_t, size_t>, ProcessComparison> pairs;
  for (size_t side = 0; side < 2; ++side) {
    const std::vector<Process>& processes = sources[side]->run().processes;
    std::map<std::pair<uint32_t, uint32_t>, size_t> seen;
    for (size_t index = 0; index < processes.size(); ++index) {
      const Process& process = processes[index];
      const bool left_out = has_gap(process, GapKind::unselected);
      if (process.op_count == 0 && !left_out) continue;
      const size_t ordinal = seen[{process.attempt, process.rank}]++;
      pairs[{process.attempt, process.rank, ordinal}].processes[side] = index;
    }
  }
  std::vector<ProcessComparison> list;
  for (auto& [key, pair] : pairs) list.push_back(std::move(pair));
  return list;
}

std::optional<ExactFigures> exact_figures_of(const Sources& sources, const Both<size_t>& processes,
                                             const Graphs& graphs, const Pair& pair) {
  Both<SnapshotId> ids{};
  for (size_t side = 0; side < 2; ++side)
    ids[side] = graphs[side]->value(pair.tensor[side]).snapshot;
  if (ids[0] == kNone || ids[1] == kNone || pair.distance.size_differs) return std::nullopt;
  const auto a = sources[0]->snapshot(processes[0], ids[0]);
  const auto b = sources[1]->snapshot(processes[1], ids[1]);
  return compare_snapshots({a, graphs[0]->tensors[pair.tensor[0]].dtype},
                           {b, graphs[1]->tensors[pair.tensor[1]].dtype},
                           graphs[0]->sizes(pair.tensor[0]));
}

void compare_processes(const Sources& sources, const CompareOptions& options,
                       ProcessComparison& job) {
  if (!job.is_paired()) return;
  const Both<size_t> index{*job.processes[0], *job.processes[1]};
  const Both<const Process*> processes{&sources[0]->run().processes[index[0]],
                                       &sources[1]->run().processes[index[1]]};
  job.plan = plan_windows(processes, options.window_ops);
  Both<Vocabulary> words{Vocabulary(*processes[0]), Vocabulary(*processes[1])};
  const Both<uint32_t> samples{stated_samples(*processes[0]), stated_samples(*processes[1])};
  job.by_samples = samples[0] != samples[1] && samples[0] > 0 && samples[1] > 0;
  JudgeSetup setup{.processes = index,
                   .noise = options.noise,
                   .observer = options.observer,
                   .rules = options.rules,
                   .on_pair = options.on_pair,
                   .exact_figures = [&](const Graphs& graphs, const Pair& pair) {
                     return exact_figures_of(sources, index, graphs, pair);
                   }};
  JudgeMemory memory;
  uint32_t next_step = 0;
  for (const Both<OpRange>& window : job.plan.windows) {
    Both<Window> rows{sources[0]->read(index[0], window[0].begin, window[0].end),
                      sources[1]->read(index[1], window[1].begin, window[1].end)};
    if (job.by_samples) keep_common_samples({&words[0], &words[1]}, rows);
    const Graph a(words[0], std::move(rows[0]));
    const Graph b(words[1], std::move(rows[1]));
    job.modes[0].observe(a.window);
    job.modes[1].observe(b.window);
    const Graphs graphs{&a, &b};
    for (const Operator& op : a.window.ops) {
      setup.starts_midway |= op.step > next_step;
      next_step = op.step + 1;
    }
    Alignment alignment = align(graphs);
    if (options.observer != nullptr) options.observer->aligned(graphs, alignment);
    judge_window(graphs, alignment, setup, memory, job.judgement);
    for (Vocabulary& vocabulary : words) vocabulary.forget_fields();
    if (options.on_progress) options.on_progress(window[0].size() + window[1].size());
  }
}

std::vector<ProcessComparison> compare_share(const Sources& sources,
                                             const CompareOptions& options) {
  std::vector<ProcessComparison> jobs = pair_processes(sources);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t job = next++; job < jobs.size(); job = next++) {
      if (options.share.includes(job)) compare_processes(sources, options, jobs[job]);
    }
  };
  std::vector<std::future<void>> helpers;
  const bool in_order = options.on_pair || options.observer != nullptr;
  const size_t threads = in_order ? 1 : std::min<size_t>(options.threads, jobs.size());
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return jobs;
}

}  // namespace

void compare_for_another_task(TraceSource& a, TraceSource& b, const CompareOptions& options) {
  hand_in_part(options.share, compare_share({&a, &b}, options));
}

Result compare(TraceSource& a, TraceSource& b, const CompareOptions& options) {
  std::vector<ProcessComparison> jobs = compare_share({&a, &b}, options);
  gather_parts(options.share, jobs);
  return conclude({&a.run(), &b.run()}, jobs, options.min_coverage);
}

}  // namespace numtrace
