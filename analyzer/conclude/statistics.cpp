#include "analyzer/conclude/statistics.h"

#include <algorithm>
#include <cmath>

namespace numtrace {

void Statistics::add(uint32_t step, double error, double allowed_error, bool follows_cause) {
  // An allowance as large as the tensor lets anything pass.
  const bool blind = !(allowed_error < 1);
  const double bin = blind ? kOctaves : std::max(0.0, std::log2(allowed_error) + kOctaves);
  ++allowances[static_cast<size_t>(bin * kBinsPerOctave)];
  Step& entry = by_step.try_emplace(by_step.end(), step)->second;
  ++entry.summary.compared;
  if (error > 0) {
    entry.summary.blind += blind ? 1 : 0;
    entry.blind_after_cause += blind && follows_cause ? 1 : 0;
    ++entry.summary.differing;
    entry.log_error_sum += std::log(std::min(error, 2.0));
  }
}

void Statistics::merge(const Statistics& other) {
  for (size_t bin = 0; bin < allowances.size(); ++bin) allowances[bin] += other.allowances[bin];
  for (const auto& [step, theirs] : other.by_step) {
    Step& ours = by_step[step];
    ours.summary.compared += theirs.summary.compared;
    ours.summary.differing += theirs.summary.differing;
    ours.summary.blind += theirs.summary.blind;
    ours.blind_after_cause += theirs.blind_after_cause;
    ours.log_error_sum += theirs.log_error_sum;
  }
}

double Statistics::quantile(double share, uint64_t outputs) const {
  uint64_t seen = 0;
  for (size_t bin = 0; bin + 1 < allowances.size(); ++bin) {
    seen += allowances[bin];
    if (static_cast<double>(seen) >= share * static_cast<double>(outputs)) {
      return std::exp2(static_cast<double>(bin + 1) / kBinsPerOctave - kOctaves);
    }
  }
  return HUGE_VAL;
}

Sensitivity Statistics::sensitivity(bool causes_stand) const {
  // What follows the last optimizer step is a step too, but no measure of the run.
  constexpr uint64_t kFewOutputs = 4;
  Sensitivity result{.blind_outputs = allowances.back()};
  for (const auto& [step, entry] : by_step) {
    result.outputs += entry.summary.compared;
    if (!result.blind_from_step && entry.summary.compared >= kFewOutputs &&
        2 * (entry.summary.blind - (causes_stand ? 0 : entry.blind_after_cause)) >
            entry.summary.compared) {
      result.blind_from_step = step;
    }
  }
  if (result.outputs == 0) return result;
  result.median = quantile(0.5, result.outputs);
  result.ninth_decile = quantile(0.9, result.outputs);
  return result;
}

std::vector<StepSummary> Statistics::steps() const {
  std::vector<StepSummary> summaries;
  for (const auto& [step, entry] : by_step) {
    StepSummary& summary = summaries.emplace_back(entry.summary);
    summary.step = step;
    if (summary.differing > 0) {
      summary.typical_error =
          std::exp(entry.log_error_sum / static_cast<double>(summary.differing));
    }
  }
  return summaries;
}

}  // namespace numtrace
