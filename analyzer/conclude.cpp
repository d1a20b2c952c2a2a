#include "analyzer/conclude.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/doubts.h"
#include "analyzer/load/samples.h"

namespace numtrace {
namespace {

// Error that came through a collective is the collective's own only if no rank put it in.
void blame_collectives(std::vector<ProcessComparison>& parts, std::vector<Finding>& findings,
                       Result& result) {
  std::map<TransferId, std::pair<double, int>> sent;
  for (const ProcessComparison& part : parts) {
    for (const auto& [transfer, error] : part.judgement.sent) {
      sent[transfer].first += error;
      ++sent[transfer].second;
    }
  }
  bool doubted = false;
  for (ProcessComparison& part : parts) {
    for (Cause& cause : part.judgement.received) {
      const auto [error, senders] = sent[cause.transfer.value_or(TransferId{})];
      if (cause.absolute_error <= kLeastTolerance * error) continue;
      if (senders > 1) {
        findings.push_back(std::move(cause.finding));
      } else if (!std::exchange(doubted, true)) {
        const Place& place = cause.finding.place;
        result.doubts.push_back(
            fmt::format("rank {} received different data through {} in step {}, from a rank whose "
                        "part in it was not compared",
                        place.rank, place.op, place.step));
      }
    }
  }
}

void collect_findings(std::vector<ProcessComparison>& parts, Result& result) {
  std::vector<Finding> all;
  blame_collectives(parts, all, result);
  for (ProcessComparison& part : parts)
    std::ranges::move(part.judgement.findings, std::back_inserter(all));
  const auto is_flip = [](const Finding& finding) {
    return finding.kind == FindingKind::amplified;
  };
  std::ranges::stable_sort(all, {}, [](const Finding& finding) {
    return std::pair(finding.place.step, finding.place.position);
  });
  for (Finding& finding : all) {
    std::vector<Finding>& list = finding.accepted ? result.accepted : result.findings;
    fold_finding(list, std::move(finding));
  }
  // After a real fault, flipped choices are only its consequences.
  if (!std::ranges::all_of(result.findings, is_flip)) std::erase_if(result.findings, is_flip);
}

void collect_totals(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts,
                    Result& result) {
  Both<CoverageCounter> coverage;
  Statistics statistics;
  for (ProcessComparison& part : parts) {
    Judgement& judgement = part.judgement;
    statistics.merge(judgement.statistics);
    std::ranges::move(judgement.snapshots, std::back_inserter(result.snapshots));
    if (judgement.first_harmless &&
        (!result.first_harmless ||
         judgement.first_harmless->place.step < result.first_harmless->place.step)) {
      result.first_harmless = judgement.first_harmless;
    }
    for (size_t side = 0; side < 2; ++side) {
      coverage[side].merge(judgement.coverage[side]);
      coverage[side].add_unselected(part.plan.unselected_ops[side]);
      if (const auto process = part.processes[side]; process && !part.is_paired()) {
        coverage[side].add_without_counterpart(runs[side]->processes[*process].op_count);
      }
    }
  }
  result.coverage = {coverage[0].result(), coverage[1].result()};
  result.sensitivity = statistics.sensitivity();
  result.steps = statistics.steps();
}

// These differ between any two runs.
bool is_incidental(std::string_view key) {
  constexpr std::string_view kKeys[] = {"pid",
                                        "ppid",
                                        "start_time",
                                        "started",
                                        "run_id",
                                        "command",
                                        "option.samples",
                                        "option.out",
                                        "option.snapshot",
                                        "option.force",
                                        "env.MASTER_PORT",
                                        "env.TORCHELASTIC_RUN_ID",
                                        "env.SLURM_JOB_ID"};
  return std::ranges::find(kKeys, key) != std::end(kKeys);
}

std::vector<Difference> manifest_differences(const Both<const Run*>& runs) {
  std::map<std::string, Both<std::string>> facts;
  for (size_t side = 0; side < 2; ++side) {
    const auto& processes = runs[side]->processes;
    const auto first = std::ranges::find_if(
        processes, [](const Process& process) { return process.op_count > 0; });
    for (const auto& [key, value] : runs[side]->manifest) facts[key][side] = value;
    if (first == processes.end()) continue;
    for (const auto& [key, value] : first->manifest) facts[key][side] = value;
  }
  std::vector<Difference> differences;
  for (const auto& [key, values] : facts) {
    if (values[0] != values[1] && !is_incidental(key))
      differences.push_back({key, values[0], values[1]});
  }
  // Versions and settings say more than the variables that selected them.
  std::ranges::stable_partition(
      differences, [](const Difference& entry) { return !entry.what.starts_with("env."); });
  std::ranges::stable_partition(differences,
                                [](const Difference& entry) { return entry.what == "torch"; });
  return differences;
}

}  // namespace

Verdict verdict_for(const Result& result, bool bits_differ) {
  if (!result.findings.empty()) {
    return result.findings[0].kind == FindingKind::amplified ? Verdict::amplified
                                                             : Verdict::diverged;
  }
  if (!result.doubts.empty()) return Verdict::inconclusive;
  return bits_differ ? Verdict::rounding : Verdict::identical;
}

void Modes::observe(const Window& window) {
  for (const Operator& op : window.ops) {
    compiled |= op.kind == OpKind::fused || (op.flags & kOpCompiled) != 0;
    replayed_graphs |= op.graph_replay != kNone;
    if (op.phase == Phase::optimizer) steps_optimized = std::max(steps_optimized, op.step + 1);
  }
}

Result gather_results(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts) {
  Result result;
  for (size_t side = 0; side < 2; ++side) {
    const Run& run = *runs[side];
    result.runs[side] = {run.path.string(), run.command,
                         run.processes.empty() ? 0 : stated_samples(run.processes[0])};
  }
  result.by_samples = std::ranges::any_of(parts, &ProcessComparison::by_samples);
  collect_findings(parts, result);
  collect_totals(runs, parts, result);
  result.manifest_differences = manifest_differences(runs);
  return result;
}

Result conclude(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts,
                double min_coverage) {
  Result result = gather_results(runs, parts);
  add_doubts(runs, parts, min_coverage, result);
  result.verdict = verdict_for(
      result, std::ranges::any_of(
                  parts, [](const ProcessComparison& part) { return part.judgement.bits_differ; }));
  return result;
}

}  // namespace numtrace
