#include <fmt/format.h>
#include <gtest/gtest.h>

#include "analyzer/attribute/lineage.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

TEST(Lineage, AMarkReachesAllMembersAndTheFirstStays) {
  Lineage sets;
  const Index a = sets.add();
  const Index b = sets.add();
  const Index c = sets.add();
  const Index both = sets.unite(a, b);
  const Index all = sets.add(sets.unite(both, c));
  sets.mark(both, 7);
  EXPECT_FALSE(sets.is_marked(c));
  sets.mark(all, 9);
  EXPECT_EQ((std::vector{sets.stamp(a), sets.stamp(b), sets.stamp(c)}), (std::vector{7U, 7U, 9U}));
  EXPECT_EQ(sets.unite(kNone, a), a);
}

// B keeps a buffer in another order, which one consumer knows and a second may not.
Script detour(bool has_second_consumer) {
  return [=](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x{noise(kLength, 1)};
    Numbers buffer = x.numbers;
    if (is_b) std::ranges::reverse(buffer);
    ScriptedTensor packed =
        run.call({is_b ? "aten::flip" : "aten::clone", {x}, "pack"}, {{buffer}});
    for (uint32_t layer = 0; layer < 9; ++layer) packed = apply(run, packed, layer);
    if (has_second_consumer) apply(run, packed, 9);
    if (is_b) std::ranges::reverse(buffer = packed.numbers);
    run.call({"aten::gather", {packed}, "unpack"}, {{is_b ? buffer : packed.numbers}});
  };
}

TEST(Attribute, AFailureStandsUnlessEveryPathFromItDiesOut) {
  const Result harmless = compare_scripts(detour(false));
  EXPECT_EQ(harmless.verdict, Verdict::rounding);
  EXPECT_FALSE(harmless.detours.empty());
  EXPECT_EQ(compare_scripts(detour(true)).verdict, Verdict::diverged);
}

TEST(Attribute, AKernelThatDiffersOnTheSameInputsStandsEvenIfNothingShowsIt) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0, is_b ? 1.01F : 1);
    read_on_host(run, run.call({"aten::any", {x}}, {{{1}, {}, DType::int32}}));
  });
  EXPECT_EQ(result.verdict, Verdict::diverged);
}

TEST(Attribute, ScoresThatDifferCountEvenIfTheSameTokenIsPicked) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
    if (is_b) x = run.call({"aten::mul", {x}, "extra"}, {{scaled(x.numbers, 2)}});
    read_on_host(run, run.call({"aten::argmax", {apply(run, x, 1)}}, {{{7}, {}, DType::int32}}));
  });
  ASSERT_EQ(result.verdict, Verdict::diverged);
  EXPECT_EQ(result.findings[0].place.module, "extra");
}

TEST(Attribute, DataCountsOnlyIfAModelUsesIt) {
  const auto with_entry = [](size_t count, bool is_used) {
    return compare_scripts([=](ScriptedRun& run, bool is_b) {
      const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
      const ScriptedTensor entered = run.call({"aten::lift_fresh"}, {{noise(count, is_b ? 2 : 3)}});
      if (is_used)
        run.call({"aten::mm", {x, entered.as("mat2")}, "head"}, {{noise(kLength, is_b ? 4 : 5)}});
      read_on_host(run, run.call({"aten::neg", {entered}}, {{scaled(entered.numbers, -1)}}));
    });
  };
  EXPECT_EQ(with_entry(1, false).verdict, Verdict::identical);
  const Result used = with_entry(kLength, true);
  ASSERT_EQ(used.findings.size(), 1U);
  EXPECT_EQ(used.findings[0].kind, FindingKind::input);
  EXPECT_EQ(used.findings[0].use.value_or(Use{}).parameter, "head.weight");
}

// The program reads a loss that may be rounded otherwise, and uses a factor of its own choosing.
Result with_factors(const Both<double>& factors, bool loss_differs) {
  return compare_scripts([=](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
    read_on_host(run, run.call({"aten::sum", {x}}, {{{is_b && loss_differs ? 1.000002F : 1}}}));
    const double factor = factors[is_b ? 1 : 0];
    run.call({"aten::mul", {x}, "scale", fmt::format(R"({{"other": {}}})", factor)},
             {{scaled(x.numbers, float(factor))}});
  });
}

TEST(Attribute, ANumberThatTheProgramReadMayComeBackUnlessItWasTyped) {
  EXPECT_EQ(with_factors({0.123456789, 0.123457123}, true).verdict, Verdict::rounding);
  EXPECT_EQ(with_factors({0.123456789, 0.123457123}, false).verdict, Verdict::diverged);
  EXPECT_EQ(with_factors({0.999999, 0.999996}, true).verdict, Verdict::diverged);
}

TEST(Attribute, ARunMayLoadWhatItSaved) {
  const auto reloading = [](uint32_t b_seed) {
    return compare_scripts([=](ScriptedRun& run, bool is_b) {
             const Numbers x = noise(kLength, 1);
             const auto drifted = [&](uint32_t seed) {
               return is_b ? scaled(x, 1 + 4e-6F * float(seed)) : x;
             };
             run.call({"aten::gelu", {{noise(kLength, 2)}}, "train"}, {{drifted(1)}});
             ++run.step;
             apply(run, {drifted(b_seed)}, 0);
           })
        .verdict;
  };
  EXPECT_EQ(reloading(1), Verdict::rounding);
  EXPECT_EQ(reloading(2), Verdict::diverged);
}

// B does something more with a compared tensor.
Result with_extra(const std::function<void(ScriptedRun&, const ScriptedTensor&)>& extra,
                  const CompareOptions& options = {}) {
  return compare_scripts(
      [&](ScriptedRun& run, bool is_b) {
        const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0);
        if (is_b) extra(run, x);
        apply(run, x, 1);
      },
      options);
}

TEST(Attribute, AResultOfOneRunIsADoubtUnlessItIsAcceptedOrMerelyRead) {
  const auto logs_a_norm = [](ScriptedRun& run, const ScriptedTensor& x) {
    read_on_host(run, run.call({"aten::norm", {x}}, {{{3.5}}}));
  };
  EXPECT_TRUE(has_doubt<doubt::LoneResult>(with_extra(logs_a_norm)));
  const auto rules =
      parse_rules("[[accept]]\nselect = 'op=aten::norm'\nreason = 'Logging'", "rules");
  const Result accepted = with_extra(logs_a_norm, {.rules = rules});
  EXPECT_EQ(accepted.verdict, Verdict::identical);
  EXPECT_EQ(accepted.accepted.at(0).kind, FindingKind::uncompared);
  EXPECT_EQ(
      with_extra([](ScriptedRun& run, const ScriptedTensor& x) { read_on_host(run, x); }).verdict,
      Verdict::identical);
}

TEST(Attribute, AnAcceptedFindingExcusesNoOther) {
  const Script script = [](ScriptedRun& run, bool is_b) {
    read_on_host(run, apply(run, {noise(kLength, 1)}, 0, is_b ? 2 : 1));
    apply(run, {noise(kLength, is_b ? 2 : 3)}, 1);
  };
  EXPECT_EQ(compare_scripts(script).findings.size(), 1U);
  const auto rules =
      parse_rules("[[accept]]\nselect = 'module=layers.0'\nreason = 'Known'", "rules");
  const Result result = compare_scripts(script, {.rules = rules});
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].kind, FindingKind::input);
}

TEST(Attribute, AFaultThatFirstStandsAfterManyStepsIsPlacedThere) {
  const Result result = compare_scripts([](ScriptedRun& run, bool is_b) {
    for (run.step = 0; run.step < 50; ++run.step) {
      const ScriptedTensor x = apply(run, {noise(kLength, run.step)}, 0);
      const ScriptedTensor y = run.call({is_b ? "ext::fast" : "ext::slow", {x}, "pack"},
                                        {{scaled(x.numbers, is_b ? 2 : 3)}});
      run.call({"aten::sign", {y}, "sign"}, {{run.step == 45 ? y.numbers : x.numbers}});
    }
  });
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].place.step, 45U);
  EXPECT_EQ(result.findings[0].sides[1].members.at(0).id, 3 * 45U + 1);
}

}  // namespace
}  // namespace numtrace
