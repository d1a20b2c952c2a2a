#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyzer/report/json.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

TEST(Compare, InitialWeightsCountOnlyIfTheyAreUsed) {
  const auto compare_with = [](bool loads_checkpoint) {
    return compare_scripts([&](ScriptedRun& run, bool is_b) {
      const Call draw{.op = "aten::normal_", .phase = Phase::setup, .flags = kOpRandom};
      ScriptedTensor weight = run.call(draw, {{noise(kLength, is_b ? 1 : 2)}});
      weight = run.call({.op = "aten::mul_", .inputs = {weight}, .phase = Phase::setup},
                        {{scaled(weight.numbers, 0.5)}});
      apply(run, loads_checkpoint ? ScriptedTensor{noise(kLength, 3)} : weight, 0);
    });
  };
  const Result loaded = compare_with(true);
  EXPECT_EQ(loaded.verdict, Verdict::identical);
  EXPECT_EQ(loaded.remarks.size(), 1U);
  const Result fresh = compare_with(false);
  ASSERT_EQ(fresh.findings.size(), 1U);
  EXPECT_EQ(fresh.findings[0].kind, FindingKind::random);
}

TEST(Compare, InheritedErrorIsOneFindingWhateverTheWindow) {
  for (const uint32_t window_ops : {6U, 20U, 1000U}) {
    const Result result =
        compare_scripts([](ScriptedRun& run, bool is_b) { play_steps(run, 10, is_b ? 3 : kNone); },
                        {.window_ops = window_ops});
    ASSERT_EQ(result.findings.size(), 1U);
    EXPECT_EQ(result.findings[0].place.module, "layers.4");
    EXPECT_EQ(result.findings[0].place.step, 3U);
    EXPECT_EQ(result.findings[0].occurrences, 1U);
    EXPECT_NEAR(result.findings[0].output_error, 0.01, 0.004);
    EXPECT_EQ(result.coverage[1].compared, 60U);
  }
}

TEST(Compare, InsertedAndMissingOperatorsAreCountedAndDerailNothing) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    ScriptedTensor x{noise(kLength, 1)};
    for (uint32_t layer = 0; layer < 6; ++layer) {
      if (layer == (is_b ? 1 : 2))
        run.call({is_b ? "aten::max" : "aten::min", {x}, "", "", 90 + layer}, {{{float(layer)}}});
      x = apply(run, x, layer, is_b && layer == 4 ? 1.01F : 1);
    }
  });
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].modules, std::vector<std::string>{"layers.4"});
  for (const Coverage& coverage : result.coverage) {
    EXPECT_EQ(coverage.compared, 6U);
    EXPECT_EQ(coverage.one_sided, 1U);
  }
}

TEST(Compare, IndependentFaultsAreAFindingEach) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x{noise(kLength, 1)};
    for (uint32_t layer = 0; layer < 3; ++layer) {
      apply(run, apply(run, x, layer, is_b && layer != 1 ? 1.1F : 1), layer + 3);
    }
  });
  ASSERT_EQ(result.findings.size(), 2U);
  EXPECT_EQ(result.findings[0].place.module, "layers.0");
  EXPECT_EQ(result.findings[1].place.module, "layers.2");
}

// The runs keep an intermediate in opposite orders, and the consumer knows or does not.
Script reordered_buffer(bool consumer_knows) {
  return [=](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x{noise(kLength, 1)};
    Numbers buffer = x.numbers;
    if (is_b) std::ranges::reverse(buffer);
    const ScriptedTensor packed =
        run.call({is_b ? "aten::flip" : "aten::clone", {x}, "pack"}, {{buffer}});
    apply(run,
          run.call({"aten::gather", {packed}, "pack"}, {{consumer_knows ? x.numbers : buffer}}), 0);
  };
}

TEST(Compare, AReorderedBufferIsBlamedOnlyIfItsConsumersDisagree) {
  EXPECT_TRUE(compare_scripts(reordered_buffer(true)).findings.empty());
  const Result wrong = compare_scripts(reordered_buffer(false));
  ASSERT_EQ(wrong.findings.size(), 1U);
  EXPECT_EQ(wrong.findings[0].ops, (std::vector<std::string>{"aten::clone", "aten::flip"}));
}

TEST(Compare, NamesTheKindOfCause) {
  const auto kind = [](const Script& script) {
    return compare_scripts(script).findings.at(0).kind;
  };
  EXPECT_EQ(
      kind([](ScriptedRun& run, bool is_b) { apply(run, {noise(kLength, is_b ? 1 : 2)}, 0); }),
      FindingKind::input);
  EXPECT_EQ(
      kind([](ScriptedRun& run, bool is_b) { apply(run, {noise(kLength, 1)}, 0, is_b ? NAN : 1); }),
      FindingKind::nonfinite);
  EXPECT_EQ(
      kind([](ScriptedRun& run, bool is_b) {
        apply(run,
              run.call({.op = "aten::randn", .flags = kOpRandom}, {{noise(kLength, is_b ? 1 : 2)}}),
              0);
      }),
      FindingKind::random);
  EXPECT_EQ(kind([](ScriptedRun& run, bool is_b) {
              const Numbers x = noise(kLength, 1);
              run.call(
                  {"aten::mul", {{x}}, "", is_b ? R"({"other": 1.00001})" : R"({"other": 1.0})"},
                  {{scaled(x, is_b ? 1.00001F : 1)}});
            }),
            FindingKind::argument);
}

TEST(Compare, WhatWasNotComparedIsNoMatch) {
  EXPECT_EQ(compare_scripts([](ScriptedRun& run, bool) { play_steps(run, 9); }).verdict,
            Verdict::identical);
  EXPECT_EQ(
      compare_scripts([](ScriptedRun& run, bool is_b) { play_steps(run, is_b ? 8 : 9); }).verdict,
      Verdict::inconclusive);
  EXPECT_EQ(compare_scripts([](ScriptedRun& run, bool is_b) {
              play_steps(run, 9);
              if (is_b) run.spool().fail("the disk is full");
            }).verdict,
            Verdict::inconclusive);
  const Result resized = compare_scripts([](ScriptedRun& run, bool is_b) {
    apply(run, apply(run, {noise(is_b ? 2 * kLength : kLength, 1)}, 0), 1);
  });
  EXPECT_EQ(resized.verdict, Verdict::inconclusive);
}

TEST(Compare, ASecondBaselineExcusesOnlyItsOwnNoise) {
  const auto jittery = [](float factor, uint32_t layer) {
    return [=](ScriptedRun& run, bool is_b) {
      const ScriptedTensor x{noise(kLength, 1)};
      for (uint32_t i = 0; i < 2; ++i) apply(run, x, i, is_b && i == layer ? factor : 1);
    };
  };
  Noise seen;
  compare_scripts(jittery(1.001F, 0), {.on_pair = [&](const PairRow& row) { seen.observe(row); }});
  EXPECT_EQ(compare_scripts(jittery(0.9985F, 0)).verdict, Verdict::diverged);
  EXPECT_EQ(compare_scripts(jittery(0.9985F, 0), {.noise = &seen}).verdict, Verdict::rounding);
  EXPECT_EQ(compare_scripts(jittery(1.05F, 0), {.noise = &seen}).verdict, Verdict::diverged);
  EXPECT_EQ(compare_scripts(jittery(1.001F, 1), {.noise = &seen}).verdict, Verdict::diverged);
}

auto count_parts(const ScratchFolder& folder) {
  return std::ranges::count(std::filesystem::directory_iterator(folder.path()), ".part",
                            [](const auto& entry) { return entry.path().extension(); });
}

TEST(Compare, ThreadsAndPartsGiveTheSameReportOn256Ranks) {
  constexpr uint32_t kRanks = 256;
  const ScratchFolder folder;
  std::array<std::unique_ptr<TraceSource>, 2> traces;
  for (size_t side = 0; side < 2; ++side) {
    ScriptedRun run(folder / (side == 0 ? "a.h5" : "b.h5"));
    for (uint32_t rank = 0; rank < kRanks; ++rank) {
      run.begin_rank(rank, kRanks);
      play_steps(run, 3, side == 1 && rank == 200 ? 1 : kNone);
    }
    traces[side] = run.finish();
  }
  const Result whole = compare(*traces[0], *traces[1], {.threads = 4});
  ASSERT_EQ(whole.findings.size(), 1U);
  EXPECT_EQ(whole.findings[0].place.rank, 200U);
  EXPECT_EQ(whole.coverage[0].compared, kRanks * 18);

  for (const size_t task : {1, 2}) {
    compare_for_another_task(*traces[0], *traces[1], {.share = {task, 3, folder.path(), "job"}});
  }
  const Result merged = compare(*traces[0], *traces[1], {.share = {0, 3, folder.path(), "job"}});
  EXPECT_EQ(json_report(merged), json_report(whole));
  EXPECT_EQ(count_parts(folder), 0);
}

TEST(Compare, APartOfAnotherComparisonIsNotTakenAndAMissingOneIsMadeUpFor) {
  const auto script = [](bool is_faulty) {
    return [=](ScriptedRun& run, bool is_b) {
      for (uint32_t rank = 0; rank < 2; ++rank) {
        run.begin_rank(rank, 2);
        play_steps(run, is_faulty ? 3 : 2, is_faulty && is_b && rank == 1 ? 1 : kNone);
      }
    };
  };
  const ScratchFolder folder;
  const ScriptedPair sound(script(false));
  compare_for_another_task(*sound.a, *sound.b, {.share = {1, 2, folder.path()}});
  const ScriptedPair faulty(script(true));
  const Result result = compare(*faulty.a, *faulty.b, {.share = {0, 2, folder.path(), "", {}}});
  ASSERT_EQ(result.verdict, Verdict::diverged);
  EXPECT_EQ(result.findings[0].place.rank, 1U);
  EXPECT_EQ(count_parts(folder), 1);
}

}  // namespace
}  // namespace numtrace
