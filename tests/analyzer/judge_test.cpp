#include "analyzer/judge/judge.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

// Of B's operators that have a checked output.
std::vector<Outcome> outcomes(const Script& script) {
  const ScriptedGraphs run(script);
  const Checks checks = Judge().check(run.graphs(), align(run.graphs()));
  std::vector<Outcome> found;
  for (const Node& node : run.graphs()[1]->nodes) {
    for (const Index output : run.graphs()[1]->outputs(node)) {
      if (const Check* check = checks.at(1, output)) found.push_back(check->outcome);
    }
  }
  return found;
}

using enum Outcome;

TEST(Judge, AFaultFailsOnlyItsOwnCheck) {
  EXPECT_EQ(outcomes([](ScriptedRun& run, bool is_b) {
              apply(run, apply(run, apply(run, {noise(kLength, 1)}, 0), 1, is_b ? 1.01F : 1), 2);
            }),
            (std::vector{explained, excessive, explained}));
}

TEST(Judge, RoundingNeedsAnOperatorThatRounds) {
  const auto last_bits_differ_in = [](const char* op) {
    return outcomes([=](ScriptedRun& run, bool is_b) {
      const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
      run.call({op, {x}}, {{is_b ? rounded_otherwise(x.numbers) : x.numbers}});
    })[1];
  };
  EXPECT_EQ(last_bits_differ_in("aten::gelu"), explained);
  EXPECT_EQ(last_bits_differ_in("aten::clone"), excessive);
}

TEST(Judge, ASlightFactorInOneRunIsNoRounding) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
    if (is_b) x = run.call({"aten::mul", {x}, "decay"}, {{scaled(x.numbers, 0.999999F)}});
    apply(run, x, 1);
  });
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].ops, std::vector<std::string>{"aten::mul"});
}

TEST(Judge, WholeNumbersDoNotFlip) {
  const auto compare_from = [](float first) {
    return outcomes([=](ScriptedRun& run, bool is_b) {
             Numbers positions(kLength);
             std::iota(positions.begin(), positions.end(), first);
             const ScriptedTensor counted =
                 run.call({is_b ? "aten::arange" : "aten::linspace"}, {{positions}});
             // The pair of positions is hidden, so that the estimate is all there is.
             std::ranges::reverse(positions);
             const ScriptedTensor hidden = run.call({is_b ? "aten::mul" : "aten::add", {counted}},
                                                    {{scaled(positions, is_b ? 2 : -3)}});
             Numbers mask(kLength);
             mask[0] = is_b ? 1 : 0;
             run.call({is_b ? "aten::ge" : "aten::le", {hidden}, "mask"},
                      {{mask, {}, DType::int32}});
           })
        .back();
  };
  EXPECT_EQ(compare_from(0), excessive);
}

TEST(Judge, AnArgumentThatDiffersShowsInTheLastBit) {
  const auto with_b_eps = [](const char* arguments) {
    return outcomes([=](ScriptedRun& run, bool is_b) {
      const Numbers out = noise(kLength, 2);
      run.call(
          {"aten::rms_norm", {{noise(kLength, 1)}}, "norm", is_b ? arguments : R"({"eps": 1e-6})"},
          {{is_b ? rounded_otherwise(out) : out}});
    })[0];
  };
  EXPECT_EQ(with_b_eps(R"({"eps": 1e-7})"), other_arguments);
  EXPECT_EQ(with_b_eps(R"({"eps": 9.999999974752427e-7})"), explained);
}

TEST(Judge, AnUnlimitedAllowanceHasAReasonAndIsNoPass) {
  const ScriptedGraphs run([](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x = apply(run, {noise(is_b ? 2 * kLength : kLength, 1)}, 0);
    run.call({"aten::sum", {x}, "pool"}, {{{is_b ? 2.0F : 1.0F}}});
  });
  const Checks checks = Judge().check(run.graphs(), align(run.graphs()));
  const Check& sum = *checks.at(0, run.output(0, 1));
  EXPECT_EQ(sum.outcome, unjudged);
  EXPECT_EQ(std::get<Unlimited>(sum.allowance).reason, NoLimit::other_size);
}

TEST(Judge, ACastInOneRunIsReportedOnceItsErrorGrows) {
  const auto angles_up_to = [](float scale) {
    return compare_scripts([=](ScriptedRun& run, bool is_b) {
      ScriptedTensor x =
          run.call({"aten::exp", {{noise(kLength, 2)}}}, {{noise(kLength, 1, 0, scale)}});
      if (is_b) {
        x = run.call({.op = "aten::_to_copy", .inputs = {x}, .line = 7},
                     {{in_bfloat16(x.numbers), {}, DType::bfloat16}});
        x = run.call({.op = "aten::_to_copy", .inputs = {x}, .line = 8}, {{x.numbers}});
      }
      apply(run, x, 0);
    });
  };
  EXPECT_EQ(angles_up_to(1).verdict, Verdict::rounding);
  const Result grown = angles_up_to(60);
  ASSERT_EQ(grown.findings.size(), 1U);
  EXPECT_EQ(grown.findings[0].kind, FindingKind::cast);
  EXPECT_EQ(grown.findings[0].differences.at(0).b, "to bfloat16 at model.py:7");
}

TEST(Judge, RoundingThatGrowsFarIsNoMatch) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    ScriptedTensor x = rounded_result(run, {noise(kLength, 1)}, is_b ? 1 : 0);
    for (uint32_t layer = 0; layer < 14; ++layer) {
      x = apply(run, run.call({"aten::mul", {x}, "gain"}, {{scaled(x.numbers, 9)}}), 0);
    }
  });
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has_doubt<doubt::Magnified>(result));
}

}  // namespace
}  // namespace numtrace
