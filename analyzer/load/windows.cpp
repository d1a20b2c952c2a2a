#include "analyzer/load/windows.h"

#include <algorithm>
#include <map>

namespace numtrace {
namespace {

// Cutting inside a step parts operators from their counterparts, so it is the last resort.
constexpr uint32_t kLongStepFactor = 16;

struct StepShare {
  OpRange ops;
  std::map<uint32_t, OpId> root_calls;  // Where each begins, counted from the step's first.
  bool calls_model = false;
};
using Steps = std::map<uint32_t, Both<StepShare>>;

void add_steps(const Process& process, size_t side, Steps& steps) {
  uint32_t calls_before = 0;
  for (size_t i = 0; i < process.segments.size(); ++i) {
    const Segment& segment = process.segments[i];
    StepShare& share = steps[segment.step][side];
    if (share.root_calls.empty()) share.ops.begin = segment.first_op;
    share.ops.end =
        i + 1 < process.segments.size() ? process.segments[i + 1].first_op : process.op_count;
    share.root_calls.emplace(share.root_calls.size(), segment.first_op);
    share.calls_model |= segment.root_calls > calls_before;
    calls_before = segment.root_calls;
  }
}

class WindowBuilder {
 public:
  WindowBuilder(std::vector<Both<OpRange>>& windows, uint32_t limit)
      : windows_(windows), limit_(limit) {}

  void add_step(const Both<StepShare>& step) {
    Both<OpRange> rest{step[0].ops, step[1].ops};
    if (longer(rest) > limit_ && step[0].root_calls.size() == step[1].root_calls.size()) {
      for (const auto& [call, begin] : step[0].root_calls) {
        const OpId other_begin = step[1].root_calls.at(call);
        add({OpRange{rest[0].begin, begin}, OpRange{rest[1].begin, other_begin}});
        rest[0].begin = begin;
        rest[1].begin = other_begin;
      }
    }
    add(rest);
  }
  void close() { open_ = false; }

 private:
  static uint32_t longer(const Both<OpRange>& ranges) {
    return std::max(ranges[0].size(), ranges[1].size());
  }

  void add(const Both<OpRange>& ranges) {
    if (longer(ranges) == 0) return;
    const uint64_t parts = longer(ranges) / (uint64_t{limit_} * kLongStepFactor) + 1;
    for (uint64_t part = 0; part < parts; ++part) {
      if (!open_ || longer(windows_.back()) >= limit_) windows_.emplace_back();
      open_ = true;
      for (size_t side = 0; side < 2; ++side) {
        const OpRange& whole = ranges[side];
        if (whole.size() == 0) continue;
        OpRange& window = windows_.back()[side];
        if (window.size() == 0) window.begin = whole.begin + whole.size() * part / parts;
        window.end = whole.begin + whole.size() * (part + 1) / parts;
      }
    }
  }

  std::vector<Both<OpRange>>& windows_;
  uint32_t limit_;
  bool open_ = false;
};

}  // namespace

bool has_gap(const Process& process, GapKind kind) {
  return std::ranges::any_of(process.gaps, [&](const Gap& gap) { return gap.kind == kind; });
}

WindowPlan plan_windows(const Both<const Process*>& processes, uint32_t window_ops) {
  Steps steps;
  Both<bool> narrowed{};
  for (size_t side = 0; side < 2; ++side) {
    add_steps(*processes[side], side, steps);
    narrowed[side] = has_gap(*processes[side], GapKind::unselected);
  }
  WindowPlan plan;
  WindowBuilder builder(plan.windows, window_ops);
  for (const auto& [step, shares] : steps) {
    const size_t present = shares[0].ops.size() > 0 ? 0 : 1;
    const bool one_sided = shares[1 - present].ops.size() == 0;
    if (one_sided && narrowed[1 - present]) {
      plan.unselected_ops[present] += shares[present].ops.size();
      builder.close();
      continue;
    }
    if (one_sided && shares[present].calls_model) {
      plan.first_extra_step[present] = std::min(plan.first_extra_step[present], step);
    }
    builder.add_step(shares);
  }
  return plan;
}

}  // namespace numtrace
