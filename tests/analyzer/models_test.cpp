// Each model on both sides of its limit: an honest kernel that magnifies rounding passes, and the
// same kernel with a fault does not.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

constexpr size_t kRows = 64;
constexpr size_t kWidth = 64;
constexpr size_t kCells = kRows * kWidth;

struct Kernel {
  Call call;
  std::function<std::vector<ScriptedTensor>(const std::vector<ScriptedTensor>&)> compute;
};

struct Judged {
  Result result;
  double error = 0;  // Of the first output.
};

// B's inputs are one unit in the last place off, and `spoil` is applied to its first output.
Judged judge_kernel(const Kernel& kernel, const std::function<void(Numbers&)>& spoil = {}) {
  std::vector<double> errors;
  const auto script = [&](ScriptedRun& run, bool is_b) {
    Call call = kernel.call;
    uint32_t seed = 0;
    for (ScriptedTensor& input : call.inputs) {
      input = rounded_result(run, input, is_b ? ++seed : 0);
    }
    auto outputs = kernel.compute(call.inputs);
    if (is_b && spoil) spoil(outputs[0].numbers);
    run.call(call, outputs);
  };
  const auto note = [&](const PairRow& row) {
    if (row.input_error > 0) errors.push_back(row.error);
  };
  Result result = compare_scripts(script, {.on_pair = note});
  const size_t outputs = kernel.compute(kernel.call.inputs).size();
  return {std::move(result), errors.at(errors.size() - outputs)};
}

void expect_limit(const Kernel& kernel, double harmless_at_least, float faulty_factor) {
  const Judged honest = judge_kernel(kernel);
  EXPECT_EQ(honest.result.verdict, Verdict::rounding);
  EXPECT_GT(honest.error, harmless_at_least);
  const Judged faulty =
      judge_kernel(kernel, [&](Numbers& out) { out = scaled(out, faulty_factor); });
  ASSERT_EQ(faulty.result.verdict, Verdict::diverged);
  EXPECT_EQ(faulty.result.findings[0].ops, std::vector{kernel.call.op});
}

template <class Function>
Kernel elementwise(Call call, Function function) {
  return {std::move(call), [function](const std::vector<ScriptedTensor>& in) {
            Numbers out(in[0].numbers.size());
            for (size_t i = 0; i < out.size(); ++i) {
              const auto at = [&](size_t input) {
                return in[std::min(input, in.size() - 1)].numbers[i];
              };
              out[i] = function(at(0), at(1), at(2));
            }
            return std::vector<ScriptedTensor>{{out, in[0].sizes}};
          }};
}

TEST(Models, SubtractionMayCancel) {
  const Call call{"aten::sub", {{noise(kCells, 1, 1000, 0.1F)}, {noise(kCells, 2, 1000, 0.1F)}}};
  expect_limit(elementwise(call, [](float x, float y, float) { return x - y; }), 3e-4, 1.02F);
}

TEST(Models, SumsOfGradientsThatCancelAreAllNoise) {
  Numbers terms = noise(kCells, 1);
  for (size_t i = 0; i < kCells / 2; ++i) terms[i + kCells / 2] = -terms[i];
  const Kernel sum{{"aten::sum", {{terms, {kRows, kWidth}}}}, [](const auto& in) {
                     Numbers columns(kWidth);
                     for (size_t i = 0; i < kCells; ++i) columns[i % kWidth] += in[0].numbers[i];
                     return std::vector<ScriptedTensor>{{columns}};
                   }};
  const Judged honest = judge_kernel(sum);
  EXPECT_EQ(honest.result.verdict, Verdict::rounding);
  EXPECT_GT(honest.error, 0.3);
  EXPECT_EQ(judge_kernel(sum, [](Numbers& out) { out[3] += 0.01F; }).result.verdict,
            Verdict::diverged);
}

TEST(Models, PolesMagnify) {
  Numbers angles = noise(kCells, 1, 0, 0.3F);
  angles[7] = 1.5706F;
  expect_limit(
      elementwise({"aten::tan", {{angles}}}, [](float x, float, float) { return std::tan(x); }),
      1e-4, 1.5F);
}

TEST(Models, ReciprocalOfADifferenceNearZero) {
  const auto script = [](float factor) {
    return [factor](ScriptedRun& run, bool is_b) {
      Numbers x = noise(kWidth, 1, 3, 0.5F);
      x[5] = 1.001F;
      if (is_b) x = rounded_otherwise(x);
      Numbers gap = x;
      for (float& number : gap) number -= 1;
      Numbers inverse = gap;
      for (float& number : inverse) number = (is_b ? factor : 1) / number;
      run.call({"aten::reciprocal", {run.call({"aten::sub", {{x}}}, {{gap}})}}, {{inverse}});
    };
  };
  EXPECT_EQ(compare_scripts(script(1)).verdict, Verdict::rounding);
  EXPECT_EQ(compare_scripts(script(1.05F)).verdict, Verdict::diverged);
}

TEST(Models, NormalisationMagnifiesByOffsetOverDeviation) {
  const Kernel norm{
      {"aten::native_layer_norm", {{noise(kCells, 1, 1000, 1), {kRows, kWidth}}}},
      [](const auto& in) {
        std::vector<ScriptedTensor> out{{in[0].numbers}, {Numbers(kRows)}, {Numbers(kRows)}};
        for (size_t row = 0; row < kRows; ++row) {
          const std::span x(&out[0].numbers[row * kWidth], kWidth);
          const double mean = std::accumulate(x.begin(), x.end(), 0.0) / kWidth;
          double variance = 0;
          for (const float number : x) variance += std::pow(number - mean, 2) / kWidth;
          for (float& number : x) number = float((number - mean) / std::sqrt(variance));
          out[1].numbers[row] = float(mean);
          out[2].numbers[row] = float(1 / std::sqrt(variance));
        }
        return out;
      }};
  expect_limit(norm, 3e-5, 1.01F);
}

TEST(Models, LongSumsMayBeAddedInAnyOrder) {
  const Numbers terms = noise(1U << 20U, 1, 1, 0.1F);
  const auto exact = static_cast<float>(std::accumulate(terms.begin(), terms.end(), 0.0));
  const auto script = [&](float b_total) {
    return [&, b_total](ScriptedRun& run, bool is_b) {
      run.call({"aten::sum", {{terms}}}, {{{is_b ? b_total : exact}}});
    };
  };
  EXPECT_EQ(compare_scripts(script(exact * 1.0001F)).verdict, Verdict::rounding);
  EXPECT_EQ(compare_scripts(script(exact * 1.001F)).verdict, Verdict::diverged);
}

TEST(Models, ShortSumsMayNot) {
  const auto script = [](ScriptedRun& run, bool is_b) {
    run.call({"aten::sum", {{Numbers(100, 1)}}}, {{{is_b ? 100.01F : 100}}});
  };
  EXPECT_EQ(compare_scripts(script).verdict, Verdict::diverged);
}

// The first step of Adam, on a gradient of which one half is nothing but rounding noise.
Script adam_step(float b_rate) {
  return [b_rate](ScriptedRun& run, bool is_b) {
    const Numbers terms = noise(kCells, 1, 0, 1e-2F);
    Numbers gradient = noise(kWidth, 1, 0, 1e-2F);
    const Numbers leftovers = noise(kWidth / 2, is_b ? 2 : 3, 0, 1e-9F);
    std::ranges::copy(leftovers, gradient.begin());
    Numbers denominator = gradient;
    Numbers weight = gradient;
    for (size_t i = 0; i < kWidth; ++i) {
      denominator[i] = std::abs(gradient[i]) + 1e-8F;
      weight[i] = -(is_b ? b_rate : 1e-3F) * gradient[i] / denominator[i];
    }
    const ScriptedTensor summed =
        run.call({.op = "aten::sum", .inputs = {{terms}}, .phase = Phase::backward}, {{gradient}});
    const ScriptedTensor size = run.call(
        {.op = "aten::abs", .inputs = {summed}, .phase = Phase::optimizer}, {{denominator}});
    run.call({.op = "aten::addcdiv_",
              .inputs = {{Numbers(kWidth)}, summed, size},
              .arguments = R"({"value": -0.001})",
              .phase = Phase::optimizer},
             {{weight}});
  };
}

TEST(Models, AdamTurnsNoiseIntoSteps) {
  const Result honest = compare_scripts(adam_step(1e-3F));
  EXPECT_NE(honest.verdict, Verdict::diverged);
  EXPECT_GT(honest.steps.at(0).typical_error, 1e-6);
  EXPECT_EQ(compare_scripts(adam_step(1e-1F)).verdict, Verdict::diverged);
}

Script masked_softmax(float b_mask, float b_factor) {
  return [=](ScriptedRun& run, bool is_b) {
    Numbers scores = noise(kWidth, 1);
    std::fill(scores.begin() + kWidth / 2, scores.end(),
              is_b ? b_mask : std::numeric_limits<float>::lowest());
    Numbers weights = scores;
    for (float& weight : weights) weight = std::exp(weight);
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
    run.call({"aten::_softmax", {{scores}}}, {{scaled(weights, (is_b ? b_factor : 1) / total)}});
  };
}

TEST(Models, MaskValuesAreAllAlikeAndHideNothing) {
  for (const float mask : {-1e9F, -std::numeric_limits<float>::infinity()}) {
    EXPECT_EQ(compare_scripts(masked_softmax(mask, 1)).verdict, Verdict::rounding);
    EXPECT_EQ(compare_scripts(masked_softmax(mask, 1.001F)).verdict, Verdict::diverged);
  }
}

Script near_tie(bool inputs_differ) {
  return [=](ScriptedRun& run, bool is_b) {
    Numbers logits = noise(kWidth, 1);
    logits[3] = logits[9] = 5;
    if (is_b && inputs_differ) logits[9] = std::nextafter(5.0F, 6.0F);
    run.call({"aten::argmax", {{logits}}}, {{{is_b ? 9.0F : 3.0F}, {}, DType::int32}});
  };
}

TEST(Models, OnlyRoundingMayFlipAChoice) {
  const Result flipped = compare_scripts(near_tie(true));
  ASSERT_EQ(flipped.verdict, Verdict::amplified);
  EXPECT_EQ(flipped.findings[0].differences.at(0).a, "3");
  EXPECT_EQ(flipped.findings[0].differences.at(0).b, "9");
  EXPECT_EQ(compare_scripts(near_tie(false)).verdict, Verdict::diverged);
}

// One element's gradient is cut off in B.
Script kink(float a_element, float b_element) {
  return [=](ScriptedRun& run, bool is_b) {
    Numbers x = noise(kWidth, 1);
    if (is_b) x = rounded_otherwise(x);
    x[5] = is_b ? b_element : a_element;
    Numbers gradient(kWidth);
    for (size_t i = 0; i < kWidth; ++i) gradient[i] = x[i] > 0 && !(is_b && i == 5) ? 1 : 0;
    run.call({.op = "aten::threshold_backward",
              .inputs = {{Numbers(kWidth, 1)}, {x}},
              .phase = Phase::backward},
             {{gradient}});
  };
}

TEST(Models, AKinkFlipsOnlyElementsAtItsEdge) {
  const Result flipped = compare_scripts(kink(1e-8F, -1e-8F));
  EXPECT_EQ(flipped.verdict, Verdict::rounding);
  EXPECT_EQ(flipped.remarks.size(), 1U);
  EXPECT_EQ(compare_scripts(kink(0.5F, 0.5F)).verdict, Verdict::diverged);
}

TEST(Models, AProductOfScaledFactorsIsJudgedAtTheirScale) {
  const Call call{"aten::_scaled_mm",
                  {{noise(kCells, 1, 0, 100), {kRows, kWidth}},
                   {noise(kCells, 2, 0, 100), {kWidth, kRows}},
                   ScriptedTensor{{1e-3F}}.as("scale_a"),
                   ScriptedTensor{{1e-3F}}.as("scale_b")}};
  const auto multiply = [](const std::vector<ScriptedTensor>& in) {
    Numbers out(kRows * kRows);
    for (size_t i = 0; i < out.size(); ++i) {
      for (size_t k = 0; k < kWidth; ++k) {
        out[i] += in[0].numbers[i / kRows * kWidth + k] * in[1].numbers[k * kRows + i % kRows];
      }
    }
    return std::vector<ScriptedTensor>{{scaled(out, in[2].numbers[0] * in[3].numbers[0])}};
  };
  expect_limit({call, multiply}, 1e-8, 1.001F);
}

// The inverse of [[1, 1], [1, 1 + gap]].
Kernel inversion(float gap) {
  return {{"aten::linalg_inv_ex", {{{1, 1, 1, 1 + gap}, {2, 2}}}}, [](const auto& in) {
            const Numbers& m = in[0].numbers;
            const double determinant = double{m[0]} * m[3] - double{m[1]} * m[2];
            return std::vector<ScriptedTensor>{
                {scaled({m[3], -m[1], -m[2], m[0]}, float(1 / determinant)), {2, 2}}};
          }};
}

TEST(Models, ASolverIsAllowedItsConditionNumber) {
  const Judged honest = judge_kernel(inversion(2e-5F));
  EXPECT_EQ(honest.result.verdict, Verdict::rounding);
  EXPECT_GT(honest.error, 2e-3);
  expect_limit(inversion(1), 0, 1.002F);
}

TEST(Models, ManyTermsMayLandInOnePlaceInAnyOrder) {
  const Numbers terms = noise(1U << 18U, 1);
  const auto script = [&](float b_factor) {
    return [&, b_factor](ScriptedRun& run, bool is_b) {
      run.call({"aten::index_add", {{Numbers(4)}, {terms}}},
               {{scaled(noise(4, 2, 0, 256), is_b ? b_factor : 1)}});
    };
  };
  EXPECT_EQ(compare_scripts(script(1.00005F)).verdict, Verdict::rounding);
  EXPECT_EQ(compare_scripts(script(1.002F)).verdict, Verdict::diverged);
}

TEST(Models, AnOperatorWithoutAModelHasAFiniteAllowance) {
  const Call call{"extension::cube", {{noise(kCells, 1)}}};
  expect_limit(elementwise(call, [](float x, float, float) { return x * x * x; }), 1e-7, 1.0005F);
}

}  // namespace
}  // namespace numtrace
