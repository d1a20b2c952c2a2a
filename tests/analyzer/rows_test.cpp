// A residual stream in bfloat16 whose first token is huge, as in a trained model.

#include <gtest/gtest.h>

#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

constexpr size_t kTokens = 24;
constexpr size_t kChannels = 128;

using Damage = std::function<void(Numbers&)>;

ScriptedTensor stream_of(Numbers numbers) {
  return {in_bfloat16(std::move(numbers)), {1, kTokens, kChannels}, DType::bfloat16};
}

// B's stream drifts to 1% from A's over several additions; then one more may be damaged.
Result compare_streams(const Damage& damage, uint32_t seed = 1) {
  return compare_scripts([&](ScriptedRun& run, bool is_b) {
    Numbers sum = noise(kTokens * kChannels, seed);
    for (size_t channel = 0; channel < kChannels; ++channel) sum[channel] *= 300;
    ScriptedTensor stream = stream_of(sum);
    for (uint32_t layer = 0; layer < 8; ++layer) {
      const ScriptedTensor branch = stream_of(noise(sum.size(), 100 * seed + layer, 0, 0.1F));
      const Numbers drift = noise(sum.size(), 200 * seed + layer, 1, is_b ? 0.004F : 0);
      for (size_t i = 0; i < sum.size(); ++i)
        sum[i] = (stream.numbers[i] + branch.numbers[i]) * drift[i];
      if (is_b && layer == 6) damage(sum);
      stream = run.call({"aten::add", {stream, branch}, "layers." + std::to_string(layer)},
                        {stream_of(sum)});
    }
  });
}

ErrorPattern pattern_found(const Damage& damage) {
  const Result result = compare_streams(damage);
  EXPECT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings.at(0).place.module, "layers.6");
  return result.findings.at(0).pattern.value_or(ErrorPattern{});
}

TEST(Rows, RoundingIsNoFinding) {
  for (uint32_t seed = 1; seed <= 10; ++seed)
    EXPECT_EQ(compare_streams([](Numbers&) {}, seed).verdict, Verdict::rounding) << seed;
}

TEST(Rows, AHugeTokenHidesNoOther) {
  const ErrorPattern pattern = pattern_found([](Numbers& numbers) {
    std::copy_n(&numbers[19 * kChannels], kChannels, &numbers[20 * kChannels]);
  });
  EXPECT_EQ(pattern.shape, ErrorShape::rows);
  EXPECT_EQ(pattern.places, (std::vector<std::vector<int64_t>>{{0, 20}}));
}

TEST(Rows, AScaleAsSmallAsTheNoiseIsFound) {
  const ErrorPattern pattern =
      pattern_found([](Numbers& numbers) { numbers = scaled(numbers, 1.01F); });
  EXPECT_EQ(pattern.shape, ErrorShape::scale);
  EXPECT_NEAR(pattern.factor, 1.01, 0.002);
}

TEST(Rows, AWrongChannelIsNamed) {
  const ErrorPattern pattern = pattern_found([](Numbers& numbers) {
    for (size_t token = 1; token < kTokens; ++token) numbers[token * kChannels + 21] = 0;
  });
  EXPECT_EQ(pattern.shape, ErrorShape::channel);
  EXPECT_EQ(pattern.channel, 21 % kRowProjections);
}

TEST(Rows, ErrorInAllTheSmallTokensIsSpreadOut) {
  const ErrorPattern pattern = pattern_found([](Numbers& numbers) {
    const Numbers more = noise(numbers.size(), 7, 0, 0.1F);
    for (size_t i = kChannels; i < numbers.size(); ++i) numbers[i] += more[i];
  });
  EXPECT_EQ(pattern.shape, ErrorShape::spread);
  EXPECT_NEAR(pattern.typical_error, 0.1, 0.02);
}

}  // namespace
}  // namespace numtrace
