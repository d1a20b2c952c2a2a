#include "analyzer/report/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "trace/selector.h"
#include "util/quoting.h"

namespace numtrace {
namespace {

// Characters that mean something in a selector are matched by the wildcard instead.
std::string as_pattern(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",;|=*").find(c) != std::string_view::npos; },
      '?');
  return text;
}

std::string record_command(const RunSummary& run, const std::string& out,
                           const std::vector<std::string>& options) {
  std::vector<std::string> words{"numtrace", "record", "-o", out};
  words.insert(words.end(), options.begin(), options.end());
  if (run.samples > 0) words.insert(words.end(), {"--samples", std::to_string(run.samples)});
  words.emplace_back("--");
  words.insert(words.end(), run.command.begin(), run.command.end());
  return shell_command(words);
}

Advice snapshot_advice(const Result& result) {
  const Finding& finding = result.findings[0];
  return {
      "rerun both to prove the cause (first command), or to see which elements differ (the others)",
      {shell_command({"numtrace", "prove", result.runs[0].path, result.runs[1].path}),
       record_command(result.runs[0], "suspectA.h5", {"--snapshot", suspect_selector(finding, 0)}),
       record_command(result.runs[1], "suspectB.h5", {"--snapshot", suspect_selector(finding, 1)}),
       "numtrace diff suspectA.h5 suspectB.h5"}};
}

}  // namespace

std::string suspect_selector(const Finding& finding, size_t side) {
  const auto& own = finding.sides[side].members;
  const auto& members = own.empty() ? finding.sides[1 - side].members : own;
  std::string selector =
      "op=" + as_pattern(members.empty() ? finding.place.op : members.back().name);
  if (!members.empty() && !members.back().module.empty() && members.back().kind != OpKind::fused) {
    selector += ",module=" + as_pattern(members.back().module);
  }
  selector += fmt::format(",step={}", finding.place.step);
  return finding.place.rank == 0 && finding.ranks.size() == 1
             ? selector
             : fmt::format("{},rank={}", selector, finding.place.rank);
}

Advice next_step(const Result& result) {
  if (result.verdict == Verdict::identical || result.from_reruns || result.replicas) return {};
  // Reruns and snapshots need the same tensors in both runs.
  const bool is_alike = !result.correspondence.is_joined && !result.by_samples;
  if (is_alike && !result.findings.empty() && !result.findings[0].exact)
    return snapshot_advice(result);
  if (const auto step = result.sensitivity.blind_from_step;
      is_alike && step && result.findings.empty()) {
    return {"rerun both in lockstep to look where this comparison was blind",
            {shell_command({"numtrace", "prove", "--lockstep", "--steps", std::to_string(*step),
                            result.runs[0].path, result.runs[1].path})}};
  }
  if (result.is_of_parts) return {};
  return {"list every compared tensor, and what was not compared",
          {shell_command({"numtrace", "diff", result.runs[0].path, result.runs[1].path, "--all"})}};
}

}  // namespace numtrace
