#include <gtest/gtest.h>

#include "analyzer/align/alignment.h"
#include "analyzer/sequence.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

TEST(Sequences, SkipInsertionsAndDeletions) {
  const std::vector<uint64_t> a{1, 2, 7, 3, 2, 4, 5};
  const std::vector<uint64_t> b{9, 1, 2, 3, 8, 2, 4};
  const std::vector<std::pair<uint32_t, uint32_t>> expected{{0, 1}, {1, 2}, {3, 3}, {4, 5}, {5, 6}};
  EXPECT_EQ(align_sequences(a, b), expected);
}

TEST(Align, EachPairKnowsItsRule) {
  const ScriptedGraphs run([](ScriptedRun& run, bool is_b) {
    const ScriptedTensor x = apply(run, {noise(kLength, 1)}, 0, is_b ? 5 : 1);
    const ScriptedTensor y =
        run.call({is_b ? "ext::fast" : "ext::slow", {x}, "block"}, {{noise(kLength, 2)}});
    run.call({is_b ? "ext::top" : "ext::head", {y}, "head"}, {{noise(kLength, is_b ? 3 : 4)}});
    if (is_b) run.call({"ext::again", {x}, "block"}, {{y.numbers}});
  });
  const Alignment alignment = align(run.graphs());
  const auto rule = [&](size_t op) { return alignment.pair(1, run.output(1, op))->rule; };
  EXPECT_EQ(rule(0), PairRule::operand);
  EXPECT_EQ(rule(1), PairRule::close);
  EXPECT_EQ(rule(2), PairRule::end_result);
  EXPECT_EQ(rule(3), PairRule::repeat);
}

TEST(Align, ThreadsAreMatchedByTheirDataEvenAfterAFault) {
  const ScriptedGraphs run([](ScriptedRun& run, bool is_b) {
    for (uint32_t turn = 0; turn < 3; ++turn) {
      const Numbers x = noise(kLength, is_b ? 2 - turn : turn);
      run.call({.op = "aten::neg", .inputs = {{x}}, .thread = turn + 1},
               {{scaled(x, is_b && turn == 0 ? 9 : -1)}});
    }
  });
  EXPECT_EQ(align(run.graphs()).partners[0], (std::vector<Index>{2, 1, 0}));
}

}  // namespace
}  // namespace numtrace
