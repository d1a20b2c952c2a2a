#include "analyzer/correspond/plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "analyzer/correspond/warm_up.h"
#include "analyzer/sequence.h"

namespace numtrace {
namespace {

// Places in two lists; kNone where only one has the item.
using Matches = std::vector<Both<Index>>;

// Items whose key is unique in both lists, and is not 0, go together. The others follow them in
// order, so that an extra item shifts only what has no key to tell.
Matches match_by_keys(Both<std::vector<uint64_t>> keys) {
  for (size_t side = 0; side < 2; ++side) {
    std::unordered_map<uint64_t, uint32_t> counts{{0, 1}};
    for (const uint64_t key : keys[side]) ++counts[key];
    for (uint64_t& key : keys[side]) key = counts[key] == 1 ? key : side;
  }
  auto anchors = align_sequences(keys[0], keys[1]);
  anchors.emplace_back(keys[0].size(), keys[1].size());
  Matches matches;
  Both<Index> next{};
  for (const auto& [a, b] : anchors) {
    while (next[0] < a || next[1] < b) {
      matches.push_back({next[0] < a ? next[0]++ : kNone, next[1] < b ? next[1]++ : kNone});
    }
    if (a < keys[0].size()) matches.push_back({next[0]++, next[1]++});
  }
  return matches;
}

uint64_t key_of_step(TraceSource& trace, size_t process, const StepOutline& step) {
  return step.first_call == kNone ? 0 : data_key(trace, process, {step.first_call, step.ops.end});
}

uint64_t key_of_process(TraceSource& trace, size_t process) {
  const Process& rows = trace.run().processes[process];
  const std::vector<StepOutline> steps = outline_steps(rows);
  const auto calling =
      std::ranges::find_if(steps, [](const StepOutline& step) { return step.first_call != kNone; });
  return calling == steps.end() ? data_key(trace, process, {0, rows.op_count})
                                : key_of_step(trace, process, *calling);
}

// Processes start in any order, so data decides. Of the rest, those that call a model go together.
void add_units_of_rank(const Sources& sources, Both<std::vector<size_t>> processes,
                       std::vector<Unit>& units) {
  if (processes[0].size() + processes[1].size() > 2) {
    std::multimap<uint64_t, size_t> waiting;
    for (const size_t b : processes[1]) waiting.emplace(key_of_process(*sources[1], b), b);
    std::erase_if(processes[0], [&](size_t a) {
      const uint64_t key = key_of_process(*sources[0], a);
      const auto twin = waiting.lower_bound(key);
      if (key == 0 || twin == waiting.end() || twin->first != key) return false;
      units.push_back({{{{a}, {twin->second}}}});
      std::erase(processes[1], twin->second);
      waiting.erase(twin);
      return true;
    });
  }
  for (size_t side = 0; side < 2; ++side) {
    std::ranges::stable_partition(processes[side], [&](size_t process) {
      return calls_a_model(sources[side]->run().processes[process]);
    });
  }
  for (size_t i = 0; i < std::max(processes[0].size(), processes[1].size()); ++i) {
    Unit& unit = units.emplace_back();
    for (size_t side = 0; side < 2; ++side) {
      if (i < processes[side].size()) unit.processes[side] = {processes[side][i]};
    }
  }
}

void mark_loaders(const Sources& sources, std::span<Unit> units_of_rank) {
  const auto any_process = [&](const Unit& unit, bool (*test)(const Process&)) {
    const auto on_side = [&](size_t side) {
      return std::ranges::any_of(unit.processes[side], [&](size_t process) {
        return test(sources[side]->run().processes[process]);
      });
    };
    return on_side(0) || on_side(1);
  };
  const auto has_model = [&](const Unit& unit) {
    return unit.is_paired() && any_process(unit, calls_a_model);
  };
  if (std::ranges::none_of(units_of_rank, has_model)) return;
  for (Unit& unit : units_of_rank) unit.is_loader = !any_process(unit, computes);
}

Matches match_by_number(const Both<std::vector<StepOutline>>& steps) {
  std::map<uint32_t, Both<Index>> by_number;
  for (size_t side = 0; side < 2; ++side) {
    for (Index i = 0; i < steps[side].size(); ++i) {
      by_number.try_emplace(steps[side][i].step, Both<Index>{kNone, kNone}).first->second[side] = i;
    }
  }
  Matches matches;
  for (const auto& [step, match] : by_number) matches.push_back(match);
  return matches;
}

Matches match_by_data(const Sources& sources, const Both<size_t>& processes,
                      const Both<std::vector<StepOutline>>& steps) {
  Both<std::vector<uint64_t>> keys;
  for (size_t side = 0; side < 2; ++side) {
    for (const StepOutline& step : steps[side]) {
      keys[side].push_back(key_of_step(*sources[side], processes[side], step));
    }
  }
  return match_by_keys(std::move(keys));
}

// Setup becomes a round of its own, and the steps begin after any warm-up.
void skip_warm_ups(const Both<WarmUp>& warm_ups, Both<std::vector<StepOutline>>& steps,
                   Schedule& schedule) {
  Round& setup = schedule.rounds.emplace_back();
  for (size_t side = 0; side < 2; ++side) {
    const OpRange& skipped = warm_ups[side].ops;
    setup.ops[side] = {0, skipped.begin};
    std::erase_if(steps[side],
                  [&](const StepOutline& step) { return step.ops.end <= skipped.end; });
    steps[side][0].ops.begin = steps[side][0].first_call = skipped.end;
    schedule.warm_up_ops[side] = skipped.size();
    schedule.correspondence.sides[side].warm_up_calls = warm_ups[side].calls;
  }
}

void extend(OpRange& range, const OpRange& next) {
  range = {range.size() == 0 ? next.begin : range.begin, next.end};
}

}  // namespace

std::vector<Unit> plan_units(const Sources& sources) {
  std::map<std::pair<uint32_t, uint32_t>, Both<std::vector<size_t>>> by_attempt_and_rank;
  for (size_t side = 0; side < 2; ++side) {
    const std::vector<Process>& processes = sources[side]->run().processes;
    for (size_t index = 0; index < processes.size(); ++index) {
      const Process& process = processes[index];
      if (process.op_count == 0 && !has_gap(process, GapKind::unselected)) continue;
      by_attempt_and_rank[{process.attempt, process.rank}][side].push_back(index);
    }
  }
  std::vector<Unit> units;
  for (const auto& [rank, processes] : by_attempt_and_rank) {
    const size_t first = units.size();
    add_units_of_rank(sources, processes, units);
    mark_loaders(sources, std::span(units).subspan(first));
  }
  return units;
}

Schedule plan_rounds(const Sources& sources, const Both<size_t>& processes) {
  Both<std::vector<StepOutline>> steps;
  Both<bool> narrowed{};
  for (size_t side = 0; side < 2; ++side) {
    const Process& process = sources[side]->run().processes[processes[side]];
    steps[side] = outline_steps(process);
    narrowed[side] = has_gap(process, GapKind::unselected);
  }
  Schedule schedule;
  const Both<WarmUp> warm_ups = find_warm_ups(sources, processes);
  if (warm_ups[0].calls + warm_ups[1].calls > 0) skip_warm_ups(warm_ups, steps, schedule);
  // --steps names steps by number. And reading each step's data costs nearly a pass over the trace.
  const bool by_number =
      narrowed[0] || narrowed[1] || (steps[0].size() == steps[1].size() && schedule.rounds.empty());
  bool has_common_call = false;
  bool unrecorded = false;
  bool after_extra = false;
  uint32_t next_step = 0;
  for (const Both<Index>& match :
       by_number ? match_by_number(steps) : match_by_data(sources, processes, steps)) {
    const size_t present = match[0] == kNone ? 1 : 0;
    const StepOutline& step = steps[present][match[present]];
    const bool is_extra = match[1 - present] == kNone;
    if (is_extra && narrowed[1 - present]) {
      schedule.unselected_ops[present] += step.ops.size();
      continue;
    }
    if (!is_extra && step.first_call != kNone && !std::exchange(has_common_call, true)) {
      for (size_t side = 0; side < 2; ++side)
        schedule.correspondence.sides[side].first_step = steps[side][match[side]].step;
    }
    const bool skips_steps = (narrowed[0] || narrowed[1]) && step.step > next_step;
    unrecorded |= skips_steps;
    next_step = step.step + 1;
    if (is_extra && step.first_call != kNone) {
      schedule.first_extra_step[present] = std::min(schedule.first_extra_step[present], step.step);
    }
    // What prepares a step lies at the end of the one before, so an extra step joins its
    // neighbours.
    if (schedule.rounds.empty() || skips_steps || !(is_extra || after_extra)) {
      schedule.rounds.push_back({.follows_unrecorded = unrecorded});
    }
    after_extra = is_extra;
    for (size_t side = 0; side < 2; ++side) {
      if (match[side] != kNone)
        extend(schedule.rounds.back().ops[side], steps[side][match[side]].ops);
    }
  }
  return schedule;
}

}  // namespace numtrace
