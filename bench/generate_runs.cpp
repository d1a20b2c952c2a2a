// generate_runs FOLDER OPERATORS writes a.h5 and b.h5: two long runs that differ by rounding in
// every result, with operators inserted in B and one fault near its end.

#include <cmath>
#include <cstdio>
#include <string>

#include "tests/analyzer/scripted_run.h"

namespace numtrace {
namespace {

constexpr uint32_t kLayers = 500;
constexpr uint32_t kInsertEvery = 97;
constexpr size_t kElements = 64;

void generate(const std::filesystem::path& path, uint32_t steps, bool is_b) {
  ScriptedRun run(path);
  run.begin_rank(0, 1);
  std::vector<ScriptedTensor> weights;
  for (uint32_t layer = 0; layer < kLayers; ++layer) {
    weights.push_back(
        run.call({.op = "aten::normal_", .phase = Phase::setup}, {{noise(kElements, layer)}}));
  }
  for (run.step = 0; run.step < steps; ++run.step) {
    ScriptedTensor x{noise(kElements, kLayers + run.step)};
    for (uint32_t layer = 0; layer < kLayers; ++layer) {
      Numbers sum = x.numbers;
      for (size_t i = 0; i < kElements; ++i) sum[i] += weights[layer].numbers[i];
      if (is_b) sum = rounded_otherwise(std::move(sum), layer);
      if (is_b && run.step == steps - 1 && layer == kLayers / 2) sum = scaled(sum, 1.01F);
      x = run.call({"aten::add", {x, weights[layer]}, "layers." + std::to_string(layer)}, {{sum}});
      if (is_b && layer % kInsertEvery == 0) run.call({"aten::max", {x}}, {{{sum[0]}}});
    }
  }
  run.finish();
}

}  // namespace
}  // namespace numtrace

int main(int count, char** words) {
  if (count != 3) {
    std::fputs("usage: generate_runs FOLDER OPERATORS\n", stderr);
    return 2;
  }
  const std::filesystem::path folder = words[1];
  const auto steps = static_cast<uint32_t>(std::strtoul(words[2], nullptr, 10) / numtrace::kLayers);
  numtrace::generate(folder / "a.h5", steps, false);
  numtrace::generate(folder / "b.h5", steps, true);
  return 0;
}
