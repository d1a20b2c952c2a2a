#include "inject/recorder/substituter.h"

#include "inject/recorder/recorder.h"
#include "util/text.h"

namespace numtrace {

Substituter::Substituter(Recorder& recorder) : recorder_(recorder) {
  const std::string path = environment_variable(kPlanVariable);
  if (!path.empty()) plan_ = std::make_unique<const RerunPlan>(path);
}

std::vector<Replacement> Substituter::due(OpEvent& event, Role role, Action action) const {
  if (!plan_) return {};
  return due_replacements(*plan_, recorder_.rank(), event, role, action);
}

void Substituter::replace(const OpEvent& event, std::span<const Replacement> replacements) const {
  for (const Replacement& replacement : replacements) {
    if (!make_replacement(*plan_, event, replacement)) {
      recorder_.add_gap(GapKind::untraced, "a tensor on a GPU could not be replaced");
    }
    recorder_.forget_fingerprints(replacement.operand);
  }
}

}  // namespace numtrace
