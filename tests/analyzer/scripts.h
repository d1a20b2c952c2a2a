#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "analyzer/compare.h"
#include "analyzer/graph/windows.h"
#include "tests/analyzer/scripted_run.h"

namespace numtrace {

// Plays one program as run A and as run B.
using Script = std::function<void(ScriptedRun& run, bool is_b)>;

struct ScriptedPair {
  explicit ScriptedPair(const Script& script) {
    ScriptedRun run_a(folder / "a.h5");
    ScriptedRun run_b(folder / "b.h5");
    script(run_a, false);
    script(run_b, true);
    a = run_a.finish();
    b = run_b.finish();
  }

  [[nodiscard]] Sources sources() const { return {a.get(), b.get()}; }
  [[nodiscard]] Windows windows(uint32_t window_ops = 1000) const {
    return {sources(), {0, 0}, plan_rounds(sources(), {0, 0}).rounds, window_ops};
  }

  ScratchFolder folder;
  std::unique_ptr<TraceSource> a;
  std::unique_ptr<TraceSource> b;
};

// The graphs of a short script.
struct ScriptedGraphs {
  explicit ScriptedGraphs(const Script& script) : traces(script), windows(traces.windows()) {
    windows.advance();
  }

  [[nodiscard]] Graphs graphs() const { return windows.graphs(); }
  // The first output of an operator, by its place in the run.
  [[nodiscard]] Index output(size_t side, size_t op) const {
    return graphs()[side]->outputs(graphs()[side]->nodes.at(op))[0];
  }

  ScriptedPair traces;
  Windows windows;
};

inline Result compare_scripts(const Script& script, const CompareOptions& options = {}) {
  const ScriptedPair traces(script);
  return compare(*traces.a, *traces.b, options);
}

template <class Kind>
bool has_doubt(const Result& result) {
  return std::ranges::any_of(
      result.doubts, [](const Doubt& doubt) { return std::holds_alternative<Kind>(doubt); });
}

inline constexpr size_t kLength = 256;

// One of three activations, in a module of its own.
inline ScriptedTensor apply(ScriptedRun& run, const ScriptedTensor& x, uint32_t layer,
                            float factor = 1) {
  constexpr const char* kOps[] = {"aten::sin", "aten::tanh", "aten::atan"};
  Numbers out = x.numbers;
  for (float& v : out) {
    v = factor * (layer % 3 == 0 ? std::sin(v) : (layer % 3 == 1 ? std::tanh(v) : std::atan(v)));
  }
  return run.call({kOps[layer % 3], {x}, "layers." + std::to_string(layer), "", layer}, {{out}});
}

// The tensor as the result of an operator, which with a seed other than 0 rounds otherwise.
inline ScriptedTensor rounded_result(ScriptedRun& run, const ScriptedTensor& x, uint32_t seed) {
  ScriptedTensor out{seed == 0 ? x.numbers : rounded_otherwise(x.numbers, seed), x.sizes};
  return run.call({"aten::div", {{x.numbers, x.sizes}}, "stem"}, {out}).as(x.name);
}

inline void read_on_host(ScriptedRun& run, const ScriptedTensor& x, uint32_t line = 1) {
  run.call({.op = "aten::_local_scalar_dense", .inputs = {x}, .line = line}, {});
}

// Six layers a step, one of which may be faulty in one step.
inline void play_steps(ScriptedRun& run, uint32_t steps, uint32_t faulty_step = kNone) {
  ScriptedTensor x{noise(kLength, 1)};
  for (run.step = 0; run.step < steps; ++run.step) {
    for (uint32_t layer = 0; layer < 6; ++layer) {
      x = apply(run, x, layer, run.step == faulty_step && layer == 4 ? 1.01F : 1);
    }
  }
}

}  // namespace numtrace
