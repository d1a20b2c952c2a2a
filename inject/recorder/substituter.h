#pragma once

#include <memory>
#include <span>
#include <vector>

#include "inject/recorder/substitution.h"

namespace numtrace {

class Recorder;

// Overwrites the tensors that the plan of a rerun by `prove` names. In any other run it does
// nothing. Call it without the recorder's lock, since writing to a device waits for it.
class Substituter {
 public:
  explicit Substituter(Recorder& recorder);

  // Null outside such reruns.
  [[nodiscard]] const RerunPlan* plan() const { return plan_.get(); }

  // See due_replacements.
  std::vector<Replacement> due(OpEvent& event, Role role, Action action) const;
  void replace(const OpEvent& event, std::span<const Replacement> replacements) const;

 private:
  Recorder& recorder_;
  std::unique_ptr<const RerunPlan> plan_;
};

}  // namespace numtrace
