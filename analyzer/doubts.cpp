#include "analyzer/doubts.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/judge/describe.h"

namespace numtrace {
namespace {

constexpr Both<char> kRunNames{'A', 'B'};

void doubt_extent(const Both<const Run*>& runs, const ProcessComparison& part, Result& result) {
  for (size_t side = 0; side < 2; ++side) {
    const auto index = part.processes[side];
    if (!index) continue;
    const Process& process = runs[side]->processes[*index];
    if (!part.is_paired() && process.op_count > 0) {
      result.incomplete = true;
      append_new(result.doubts, fmt::format("a process of rank {} is only in run {}", process.rank,
                                            kRunNames[side]));
    }
    if (part.plan.first_extra_step[side] != kNone) {
      append_new(result.doubts, fmt::format("step {} is only in run {}",
                                            part.plan.first_extra_step[side], kRunNames[side]));
    }
    // Nothing later would show what the last update did, if the other run did not make it.
    const uint32_t optimized = part.modes[side].steps_optimized;
    if (part.is_paired() && optimized > part.modes[1 - side].steps_optimized &&
        part.plan.first_extra_step[side] == kNone && part.modes[1 - side].steps_optimized > 0) {
      append_new(result.doubts, fmt::format("only run {} has an optimizer's update in step {}",
                                            kRunNames[side], optimized - 1));
    }
  }
}

void doubt_coverage(const Coverage& coverage, char name, double min_coverage, Result& result) {
  const bool has_work = coverage.work_ops > 0;
  const uint64_t total =
      has_work ? coverage.work_ops : coverage.compared + coverage.one_sided + coverage.lost;
  const uint64_t compared = has_work ? coverage.work_compared : coverage.compared;
  if (coverage.ops == 0 || (compared > 0 && double(compared) >= min_coverage * double(total)))
    return;
  result.incomplete = true;
  result.doubts.push_back(fmt::format("only {} of run {}'s {} operators{} could be compared",
                                      compared, name, total, has_work ? " after setup" : ""));
}

void doubt_sizes(const Resize& resize, Result& result) {
  result.resize = resize;
  const std::string where =
      fmt::format("first in {}: {} against {}", resize.op, resize.results[0], resize.results[1]);
  if (result.by_samples) {
    // Whatever differs after that is the padding's doing, not a kernel's.
    result.findings.clear();
    result.doubts.push_back(
        "the samples cannot be compared, because they are padded to different lengths, " + where);
    return;
  }
  (result.findings.empty() ? result.doubts : result.remarks)
      .push_back("the runs work on data of different sizes, " + where);
}

void remark_on_modes(const std::vector<ProcessComparison>& parts, Result& result) {
  const auto remark = [&](bool Modes::*mode, const char* what) {
    const auto in_run = [&](size_t side) {
      return std::ranges::any_of(
          parts, [&](const ProcessComparison& part) { return part.modes[side].*mode; });
    };
    if (in_run(0) == in_run(1)) return;
    const size_t side = in_run(0) ? 0 : 1;
    result.remarks.push_back(
        fmt::format("run {} {} and run {} did not", kRunNames[side], what, kRunNames[1 - side]));
  };
  remark(&Modes::compiled, "ran compiled code");
  remark(&Modes::replayed_graphs, "replayed CUDA graphs");
}

void doubt_blindness(Result& result) {
  const auto step = result.sensitivity.blind_from_step;
  if (!step) return;
  const auto summary = std::ranges::find(result.steps, *step, &StepSummary::step);
  result.doubts.push_back(
      fmt::format("from step {} on, the runs are too far apart to judge a kernel: its inputs "
                  "already differ, by {:.2g} in a typical tensor",
                  *step, summary->typical_error));
}

template <class Field>
const auto* first_of(const std::vector<ProcessComparison>& parts, Field field) {
  const auto found = std::ranges::find_if(
      parts, [&](const auto& part) { return (part.judgement.*field).has_value(); });
  return found == parts.end() ? nullptr : &*(found->judgement.*field);
}

}  // namespace

void doubt_recording(const Run& run, const std::string& name, Result& result) {
  if (!run.why_empty.empty()) {
    result.doubts.push_back(fmt::format("{} holds no operators: {}", name, run.why_empty));
    return;
  }
  if (!run.finished) {
    // A launcher's status says less than how its workers ended.
    const auto worker = std::ranges::find(run.processes, false, &Process::finished);
    const bool tells_more = worker != run.processes.end() && run.processes.size() > 1;
    const std::string how =
        tells_more ? fmt::format("rank {} of {} {}", worker->rank, name, worker->ending)
                   : name + ' ' + run.ending;
    result.doubts.push_back(how + ", and is compared as far as it goes");
  }
  uint64_t lost = 0;
  for (const Process& process : run.processes) {
    lost += process.lost_value_count;
    for (const Gap& gap : process.gaps) {
      if (gap.kind == GapKind::unselected) continue;
      append_new(hides_values(gap.kind) ? result.doubts : result.remarks,
                 name + ": " + process.strings[gap.reason]);
    }
  }
  if (lost > 0) result.doubts.push_back(fmt::format("{} lost {} fingerprints", name, lost));
}

void add_doubts(const Both<const Run*>& runs, const std::vector<ProcessComparison>& parts,
                double min_coverage, Result& result) {
  for (size_t side = 0; side < 2; ++side)
    doubt_recording(*runs[side], fmt::format("run {}", kRunNames[side]), result);
  result.incomplete = !result.doubts.empty();
  if (!runs[0]->why_empty.empty() || !runs[1]->why_empty.empty()) return;
  if (const Resize* resize = first_of(parts, &Judgement::first_resize))
    doubt_sizes(*resize, result);
  remark_on_modes(parts, result);
  const Place* draw = first_of(parts, &Judgement::unused_draw);
  if (draw != nullptr && result.findings.empty()) {
    result.remarks.push_back(
        fmt::format("{} drew other numbers during setup, which nothing used afterwards", draw->op));
  }
  const bool has_findings = !result.findings.empty();
  for (const ProcessComparison& part : parts) doubt_extent(runs, part, result);
  for (size_t side = 0; side < 2; ++side)
    doubt_coverage(result.coverage[side], kRunNames[side], min_coverage, result);
  if (has_findings && result.findings[0].kind != FindingKind::amplified) return;
  doubt_blindness(result);
  if (has_findings) return;
  if (const PairRow* row = first_of(parts, &Judgement::unexplained)) {
    result.doubts.push_back(
        fmt::format("{} in step {} differs by {:.2g} after work that was not recorded or compared",
                    row->place.op, row->place.step, row->error));
  }
  if (const PairRow* row = first_of(parts, &Judgement::magnified)) {
    result.doubts.push_back(
        fmt::format("{} in step {} magnifies rounding to {:.2g}, and "
                    "what follows is too far apart to judge",
                    row->place.op, row->place.step, row->error));
  }
  if (const Place* place = first_of(parts, &Judgement::set_aside)) {
    result.remarks.push_back(
        fmt::format("{} in step {} differs, but was set aside because what is made from it agrees",
                    place->op, place->step));
  }
  if (const Place* flip = first_of(parts, &Judgement::harmless_flip)) {
    result.remarks.push_back(
        fmt::format("rounding flipped a decision in {} in step {}, and the runs stayed close",
                    flip->op, flip->step));
  }
}

}  // namespace numtrace
