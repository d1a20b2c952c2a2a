#include <gtest/gtest.h>

#include "analyzer/graph/flow.h"
#include "tests/analyzer/scripts.h"

namespace numtrace {
namespace {

TEST(Operators, FormsOfOneOperatorShareARowAndNamespacesCount) {
  const OperatorTraits add = operator_traits("aten::add");
  EXPECT_EQ(add.family, Family::add);
  EXPECT_EQ(operator_traits("aten::_foreach_add_").key, add.key);
  EXPECT_TRUE(operator_traits("aten::_foreach_add_").has(kPerTensor));
  EXPECT_EQ(operator_traits("ext::add").family, Family::unknown);
  EXPECT_NE(operator_traits("ext::add").key, add.key);
}

TEST(Operators, ThoseOfGpuRunsHaveTheirOwnModels) {
  const std::pair<const char*, Family> expected[] = {
      {"aten::_scaled_mm", Family::matmul},
      {"aten::_grouped_mm", Family::matmul},
      {"aten::batch_norm_backward_reduce", Family::channel_sums},
      {"aten::batch_norm_backward_elemt", Family::normalise_backward},
      {"aten::cudnn_batch_norm", Family::normalise},
      {"aten::_cudnn_rnn_backward", Family::recurrent},
      {"aten::_thnn_fused_lstm_cell", Family::recurrent},
      {"aten::_amp_foreach_non_finite_check_and_unscale_", Family::multiply},
      {"aten::_chunk_cat", Family::move},
      {"aten::_scaled_dot_product_cudnn_attention_backward", Family::attention_backward}};
  for (const auto& [name, family] : expected)
    EXPECT_EQ(operator_traits(name).family, family) << name;
}

TEST(Graph, TellsWhatTensorsAreMadeFromAndWhichAreResults) {
  const ScriptedGraphs run([](ScriptedRun& run, bool /*is_b*/) {
    run.call({"aten::arange"}, {{{0, 1, 2}, {}, DType::int32}});
    const ScriptedTensor drawn =
        run.call({.op = "aten::randn", .flags = kOpRandom}, {{noise(kLength, 1)}});
    const ScriptedTensor hidden = apply(run, drawn, 0);
    // The second output is a note that nothing needs.
    read_on_host(run, run.call({"ext::attend", {hidden}}, {{noise(kLength, 2)}, {noise(2, 3)}}));
  });
  const auto tensor = [&](size_t op, Index output = 0) {
    return run.graphs()[0]->tensors[run.output(0, op) + output];
  };
  EXPECT_EQ(tensor(0).provenance, Provenance::constant);
  EXPECT_EQ(tensor(1).provenance, Provenance::drawn);
  EXPECT_EQ(tensor(3).provenance, Provenance::model);
  EXPECT_TRUE(tensor(0).is_result);
  EXPECT_FALSE(tensor(2).is_result);
  EXPECT_FALSE(tensor(3, 1).is_result);
  EXPECT_TRUE(run.graphs()[0]->tensors.back().is_result);
}

TEST(Graph, OnlyAStepsLastWriteToOldMemoryIsKept) {
  const ScriptedGraphs run([](ScriptedRun& run, bool /*is_b*/) {
    const auto write = [&](const char* op, uint64_t storage, Phase phase) {
      run.call({.op = op, .phase = phase},
               {{.numbers = noise(4, 1), .name = "self", .storage = storage}});
    };
    write("aten::uniform_", 1, Phase::setup);
    write("aten::relu_", 2, Phase::forward);
    write("aten::mul_", 1, Phase::optimizer);
    write("aten::add_", 1, Phase::optimizer);
  });
  std::vector<bool> kept;
  for (const Tensor& tensor : run.graphs()[0]->tensors) kept.push_back(tensor.is_kept);
  EXPECT_EQ(kept, (std::vector{false, false, false, true}));
}

TEST(Graph, StateFlowsAcrossWindowsOfAnySize) {
  const ScriptedPair traces([](ScriptedRun& run, bool /*is_b*/) { play_steps(run, 5); });
  for (const uint32_t window_ops : {1U, 4U, 1000U}) {
    Windows windows = traces.windows(window_ops);
    Flow<int> depths;
    int deepest = 0;
    while (windows.advance()) {
      const Graph& graph = *windows.graphs()[0];
      depths.begin(graph);
      graph.for_each_tensor([&](const Node& /*node*/, Index tensor) {
        depths.for_each_source(tensor, [&](int depth) { depths[tensor] = depth; });
        if (graph.tensors[tensor].is_output) deepest = ++depths[tensor];
      });
      depths.end();
    }
    EXPECT_EQ(deepest, 30) << window_ops;
  }
}

}  // namespace
}  // namespace numtrace
