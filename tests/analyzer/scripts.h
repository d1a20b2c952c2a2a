#pragma once

#include <functional>

#include "analyzer/compare.h"
#include "tests/analyzer/scripted_run.h"

namespace numtrace {

// Plays one program as run A and as run B.
using Script = std::function<void(ScriptedRun& run, bool is_b)>;

inline Result compare_scripts(const Script& script, const CompareOptions& options = {}) {
  const ScratchFolder folder;
  ScriptedRun a(folder / "a.h5");
  ScriptedRun b(folder / "b.h5");
  script(a, false);
  script(b, true);
  return compare(*a.finish(), *b.finish(), options);
}

}  // namespace numtrace
