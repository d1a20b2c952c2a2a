// Seeded random programs, in which B rounds otherwise, takes other routes and may have a fault.

#include <gtest/gtest.h>

#include <random>

#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

enum class Change : uint8_t { none, wrong_kernel, extra_factor, other_data, extra_result };
constexpr uint32_t kChanges = 5;

class RandomProgram {
 public:
  RandomProgram(ScriptedRun& run, uint32_t seed, bool is_b) : run_(run), dice_(seed), is_b_(is_b) {}

  void play(Change change) {
    const uint32_t steps = 1 + dice_() % 4;
    const uint32_t layers = 8 + dice_() % 30;
    const uint32_t changed = dice_() % (steps * layers);
    std::vector<ScriptedTensor> live{{noise(kLength, dice_())}};
    for (run_.step = 0; run_.step < steps; ++run_.step) {
      for (uint32_t layer = 0; layer < layers; ++layer) {
        const bool is_changed = is_b_ && run_.step * layers + layer == changed;
        const ScriptedTensor earlier = live[dice_() % live.size()];
        live.push_back(block(live.back(), earlier, layer, is_changed ? change : Change::none));
      }
    }
    read_on_host(run_, live.back());
  }

 private:
  // tanh(x) - earlier / 2 + data, which B may compute in one operator.
  ScriptedTensor block(ScriptedTensor x, const ScriptedTensor& earlier, uint32_t layer,
                       Change change) {
    const std::string module = "layers." + std::to_string(layer);
    const bool is_fused = dice_() % 4 == 0 && is_b_;
    const ScriptedTensor data{noise(kLength, dice_() + (change == Change::other_data ? 1 : 0))};
    if (change == Change::extra_factor)
      x = run_.call({"aten::mul", {x}, module}, {{scaled(x.numbers, 1.5)}});
    if (change == Change::extra_result)
      read_on_host(run_, run_.call({"aten::std", {x}, module}, {{{1.25}}}), 2);
    Numbers squashed = x.numbers;
    Numbers sum = x.numbers;
    for (size_t i = 0; i < kLength; ++i) {
      squashed[i] = std::tanh(x.numbers[i]);
      sum[i] = squashed[i] - earlier.numbers[i] / 2;
    }
    if (is_b_) sum = rounded_otherwise(sum, layer);
    const ScriptedTensor mixed =
        is_fused ? run_.call({"ext::block", {x, earlier}, module}, {{sum}})
                 : run_.call({"aten::sub",
                              {run_.call({"aten::tanh", {x}, module}, {{squashed}}), earlier},
                              module},
                             {{sum}});
    for (size_t i = 0; i < kLength; ++i) sum[i] += data.numbers[i];
    return run_.call({"aten::add", {mixed, data}, module},
                     {{scaled(sum, change == Change::wrong_kernel ? 1.01F : 1)}});
  }

  ScriptedRun& run_;
  std::minstd_rand dice_;
  bool is_b_;
};

class Properties : public testing::TestWithParam<uint32_t> {
 protected:
  Change change = static_cast<Change>(GetParam() % kChanges);
  ScriptedPair traces{[this](ScriptedRun& run, bool is_b) {
    RandomProgram(run, 1000 + 77 * GetParam(), is_b).play(change);
  }};
};

auto answer(const Result& result) {
  std::vector<std::tuple<FindingKind, std::string, std::string, uint32_t>> findings;
  findings.reserve(result.findings.size());
  for (const Finding& found : result.findings) {
    findings.emplace_back(found.kind, found.place.op, found.place.module, found.place.step);
  }
  return std::tuple(result.verdict, findings, result.doubts.size(), result.coverage[0].compared,
                    result.coverage[1].compared);
}

TEST_P(Properties, TheAnswerIsRightWhateverTheWindowOrTheBaseline) {
  constexpr Verdict kVerdicts[kChanges] = {Verdict::rounding, Verdict::diverged, Verdict::diverged,
                                           Verdict::diverged, Verdict::inconclusive};
  const Result whole = compare(*traces.a, *traces.b);
  EXPECT_EQ(whole.verdict, kVerdicts[GetParam() % kChanges]);
  EXPECT_EQ(whole.findings.size(), whole.verdict == Verdict::diverged ? 1U : 0U);
  for (const uint32_t window_ops : {3U, 7U, 16U, 50U}) {
    EXPECT_EQ(answer(compare(*traces.a, *traces.b, {.window_ops = window_ops})), answer(whole))
        << window_ops;
  }
  EXPECT_EQ(compare(*traces.b, *traces.a).verdict, whole.verdict);

  const Result itself = compare(*traces.b, *traces.b, {.window_ops = 1 + GetParam()});
  EXPECT_EQ(itself.verdict, Verdict::identical);
  EXPECT_EQ(itself.coverage[0].compared, itself.coverage[0].ops);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Properties, testing::Range(0U, 40U));

}  // namespace
}  // namespace numtrace
