#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analyzer/load/vocabulary.h"
#include "collector/trace_file.h"

namespace numtrace {

// Of a node or a tensor in a Graph; kNone for neither.
using Index = uint32_t;

// A value with what the analyzer derives from it. It has the index of its value in the window.
struct Tensor {
  const Fingerprint* print = nullptr;  // Null if it was not read.
  uint64_t count = 0;
  Index node = kNone;
  Index first_writer = 0;
  uint16_t writer_count = 0;  // Inside the window.
  DType dtype = DType::bytes;
  bool written_earlier = false;  // Before the window.
  bool is_read = false;          // By a later operator in the window.
  bool is_output = false;
  bool is_side_output = false;
  bool feeds_own_kernel = false;

  [[nodiscard]] bool from_outside() const {
    return !is_output && writer_count == 0 && !written_earlier;
  }
};

// An operator, or one position of an operator that works on lists tensor by tensor.
struct Node {
  const Operator* op = nullptr;
  uint64_t name_key = 0;
  Index first_operand = 0;
  uint32_t input_count = 0;
  uint32_t literal_count = 0;
  uint32_t output_count = 0;
  Family family = Family::unknown;
};

// The data flow of one window of one run.
class Graph {
 public:
  Graph(const Vocabulary& vocabulary, Window rows);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  const Vocabulary& words;
  const Window window;
  std::vector<Node> nodes;
  std::vector<Tensor> tensors;

  [[nodiscard]] std::span<const Index> inputs(const Node& node) const {
    return {operands_.data() + node.first_operand, node.input_count};
  }
  // Python numbers, which reach operators as tensors but are arguments to the user.
  [[nodiscard]] std::span<const Index> literals(const Node& node) const {
    return {operands_.data() + node.first_operand + node.input_count, node.literal_count};
  }
  [[nodiscard]] std::span<const Index> outputs(const Node& node) const {
    return {operands_.data() + node.first_operand + node.input_count + node.literal_count,
            node.output_count};
  }
  // What an output is computed from: its node's inputs or, in a generated kernel, some of those
  // and of the outputs before it.
  [[nodiscard]] std::span<const Index> sources(Index output) const;
  [[nodiscard]] std::span<const Index> writers(Index input) const {
    return {writers_.data() + tensors[input].first_writer, tensors[input].writer_count};
  }
  [[nodiscard]] const Node& node_of(Index tensor) const { return nodes[tensors[tensor].node]; }
  [[nodiscard]] const Value& value(Index tensor) const { return window.values[tensor]; }
  [[nodiscard]] const Layout& layout(Index tensor) const {
    return words.process().layouts[value(tensor).layout];
  }
  [[nodiscard]] std::span<const int64_t> sizes(Index tensor) const {
    return words.process().sizes(layout(tensor));
  }
  [[nodiscard]] std::span<const Launch> launches(const Operator& op) const {
    return {window.launches.data() + op.first_launch, op.launch_count};
  }
  [[nodiscard]] OpId id(const Operator& op) const {
    return window.first_op + static_cast<OpId>(&op - window.ops.data());
  }
  // The eager operators behind an output: its origins in a generated kernel, else its operator.
  [[nodiscard]] std::vector<Origin> origins(Index output) const;
  // The largest magnitude in a numeric argument.
  [[nodiscard]] double argument(const Node& node, std::string_view name, double otherwise) const;
  // The first read input with one of these argument names, or kNone.
  [[nodiscard]] Index input_named(const Node& node,
                                  std::initializer_list<std::string_view> names) const;

 private:
  void add_tensor(Index index);
  void adopt_writers(Index copy, Index original);
  void link_collective_copies();
  void add_nodes(const Operator& op);
  void add_node(const Operator& op, std::span<const Index> values);
  void link_kernel_outputs(const Node& node);
  [[nodiscard]] bool is_literal(Index tensor) const;

  std::vector<Index> operands_;
  std::vector<Index> writers_;
  std::unordered_map<Index, std::vector<Index>> kernel_sources_;
};

// Checkpoints are loaded on several threads, in an order that changes from run to run.
inline bool is_racing_load(const Operator& op) {
  return op.phase == Phase::setup && op.thread != 0;
}

// Side 0 is the baseline, A.
template <class T>
using Both = std::array<T, 2>;
using Graphs = Both<const Graph*>;

}  // namespace numtrace
