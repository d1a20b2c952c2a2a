#include "analyzer/conclude/conclude.h"

#include <gtest/gtest.h>

#include "analyzer/conclude/repeats.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

Finding finding_at(const std::string& op, const std::string& module, const std::string& source) {
  return {.place = {.op = op, .module = module, .source = source}, .ops = {op}};
}

TEST(Conclude, OneKernelInManyLayersIsOneFindingButEverydayArithmeticIsNot) {
  std::vector<Finding> findings;
  fold_finding(findings, finding_at("aten::gelu", "layers.0", "a.py:1"));
  fold_finding(findings, finding_at("aten::gelu", "head", "b.py:2"));
  fold_finding(findings, finding_at("aten::mul", "layers.0", "a.py:3"));
  fold_finding(findings, finding_at("aten::mul", "head", "b.py:4"));
  ASSERT_EQ(findings.size(), 3U);
  EXPECT_EQ(findings[0].occurrences, 2U);
  EXPECT_EQ(findings[0].other_modules, std::vector<std::string>{"head"});
}

// Two ranks add up their results. Rank 1's own may be off in B, and so may the sum.
Result reduce_on_two_ranks(float on_rank, float in_sum) {
  return compare_scripts([=](ScriptedRun& run, bool is_b) {
    const Numbers x = noise(kLength, 1);
    const float factor = is_b ? on_rank : 1;
    for (uint32_t rank = 0; rank < 2; ++rank) {
      run.begin_rank(rank, 2);
      const ScriptedTensor own = apply(run, {x}, 0, rank == 1 ? factor : 1);
      const Numbers sum =
          scaled(own.numbers, (1 + factor) / (rank == 1 ? factor : 1) * (is_b ? in_sum : 1));
      // B numbers its collectives otherwise, as after an extra barrier.
      apply(run,
            run.call({.op = "c10d::allreduce_", .inputs = {own}, .sequence = is_b ? 5U : 4U},
                     {{sum}}),
            1);
    }
  });
}

TEST(Conclude, ACollectiveIsBlamedOnlyForWhatNoRankPutIn) {
  const Result on_rank = reduce_on_two_ranks(1.01F, 1);
  ASSERT_EQ(on_rank.findings.size(), 1U);
  EXPECT_EQ(on_rank.findings[0].place.op, "aten::sin");
  EXPECT_EQ(on_rank.findings[0].ranks, std::vector{1U});
  const Result in_sum = reduce_on_two_ranks(1, 1.01F);
  ASSERT_EQ(in_sum.findings.size(), 1U);
  EXPECT_EQ(in_sum.findings[0].place.op, "c10d::allreduce_");
}

TEST(Conclude, TheVerdictIsThatOfTheGravestThing) {
  const Finding flip{.kind = FindingKind::amplified};
  const Doubt lost = doubt::LostValues{0, 1};
  EXPECT_EQ(verdict_for({}, false), Verdict::identical);
  EXPECT_EQ(verdict_for({}, true), Verdict::rounding);
  EXPECT_EQ(verdict_for({.doubts = {lost}}, false), Verdict::inconclusive);
  EXPECT_EQ(verdict_for({.findings = {flip}, .doubts = {lost}}, true), Verdict::amplified);
  EXPECT_EQ(verdict_for({.findings = {Finding{}}, .doubts = {lost}}, true), Verdict::diverged);
}

}  // namespace
}  // namespace numtrace
