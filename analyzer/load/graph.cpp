#include "analyzer/load/graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace numtrace {

Graph::Graph(const Vocabulary& vocabulary, Window rows)
    : words(vocabulary), window(std::move(rows)), tensors(window.values.size()) {
  nodes.reserve(window.ops.size());
  operands_.reserve(tensors.size());
  std::vector<Index> last_with_content(window.fingerprints.size(), kNone);
  for (Index index = 0; index < tensors.size(); ++index) {
    add_tensor(index);
    const Fingerprint* print = tensors[index].print;
    if (print == nullptr || print->min == print->max) continue;
    const Index twin = std::exchange(last_with_content[value(index).fingerprint], index);
    if (twin != kNone && tensors[index].from_outside()) adopt_writers(index, twin);
  }
  for (const Operator& op : window.ops) add_nodes(op);
  link_collective_copies();
}

void Graph::add_tensor(Index index) {
  const Value& row = value(index);
  Tensor& tensor = tensors[index];
  tensor.dtype = layout(index).dtype;
  tensor.is_output = row.role == Role::output;
  if (row.status == Status::read) {
    tensor.print = &window.fingerprints[row.fingerprint];
    tensor.count = tensor.print->count;
  } else {
    tensor.count = is_complex(tensor.dtype) ? 2 : 1;
    for (const int64_t size : sizes(index)) tensor.count *= static_cast<uint64_t>(size);
  }
  tensor.first_writer = static_cast<Index>(writers_.size());
  for (const ValueId writer :
       std::span(window.writers).subspan(row.first_writer, row.writer_count)) {
    if (writer < window.first_value) {
      tensor.written_earlier = true;
      continue;
    }
    writers_.push_back(writer - window.first_value);
    tensors[writers_.back()].is_read = true;
    ++tensor.writer_count;
  }
}

// A copy made out of sight, by autograd or through NumPy, has the history of its original.
void Graph::adopt_writers(Index copy, Index original) {
  Tensor& tensor = tensors[copy];
  if (tensors[original].is_output) {
    tensor.first_writer = static_cast<Index>(writers_.size());
    writers_.push_back(original);
    tensor.writer_count = 1;
    tensors[original].is_read = true;
    return;
  }
  tensor.first_writer = tensors[original].first_writer;
  tensor.writer_count = tensors[original].writer_count;
  tensor.written_earlier = tensors[original].written_earlier;
}

// gloo reduces into a buffer of its own, and copies from it when the program waits.
void Graph::link_collective_copies() {
  std::unordered_map<uint64_t, Index> awaited;
  for (const Node& node : nodes) {
    for (const Index output : outputs(node)) {
      if (node.op->kind == OpKind::collective) awaited[value(output).storage] = output;
    }
    if (awaited.empty() || node.family != Family::move || node.input_count != 1 ||
        node.output_count != 1)
      continue;
    const auto result = awaited.find(value(outputs(node)[0]).storage);
    if (result != awaited.end() && tensors[inputs(node)[0]].from_outside()) {
      adopt_writers(inputs(node)[0], result->second);
    }
  }
}

bool Graph::is_literal(Index tensor) const {
  const Tensor& input = tensors[tensor];
  const bool python_type = input.dtype == DType::float64 || input.dtype == DType::int64 ||
                           input.dtype == DType::boolean || input.dtype == DType::complex128;
  return python_type && input.from_outside() && input.print != nullptr &&
         layout(tensor).rank == 0 && layout(tensor).device_type == DeviceType::cpu;
}

void Graph::add_nodes(const Operator& op) {
  thread_local std::vector<Index> values;
  values.resize(size_t{op.input_count} + op.output_count);
  std::iota(values.begin(), values.end(), op.first_value - window.first_value);
  if (op.kind != OpKind::eager || !words.operator_name(op.name).per_tensor) {
    add_node(op, values);
    return;
  }
  std::map<std::pair<Role, StringId>, size_t> list_length;
  for (const Index index : values) ++list_length[{value(index).role, value(index).name}];
  std::map<uint32_t, std::vector<Index>> positions;
  std::vector<Index> shared;
  for (const Index index : values) {
    const bool in_list = list_length[{value(index).role, value(index).name}] > 1;
    (in_list ? positions[value(index).index] : shared).push_back(index);
  }
  constexpr size_t kMostShared = 8;
  if (positions.empty() || shared.size() > kMostShared) {
    add_node(op, values);
    return;
  }
  for (auto& [position, members] : positions) {
    members.insert(members.end(), shared.begin(), shared.end());
    std::sort(members.begin(), members.end());
    add_node(op, members);
    std::erase_if(shared, [&](Index index) { return tensors[index].is_output; });
  }
}

void Graph::add_node(const Operator& op, std::span<const Index> values) {
  const OperatorName& name = words.operator_name(op.name);
  Node node{.op = &op,
            .name_key = name.key,
            .first_operand = static_cast<Index>(operands_.size()),
            .family = op.kind == OpKind::eager ? name.family : Family::unknown};
  const auto take = [&](auto&& wanted) {
    const size_t before = operands_.size();
    std::copy_if(values.begin(), values.end(), std::back_inserter(operands_), wanted);
    return static_cast<uint32_t>(operands_.size() - before);
  };
  const bool takes_literals = op.kind == OpKind::eager && node.family != Family::entry;
  const auto literal = [&](Index index) { return takes_literals && is_literal(index); };
  node.input_count =
      take([&](Index index) { return !tensors[index].is_output && !literal(index); });
  node.literal_count = take(literal);
  node.output_count = take([&](Index index) { return tensors[index].is_output; });
  for (const Index index : values) {
    Tensor& tensor = tensors[index];
    if (tensor.node == kNone) tensor.node = static_cast<Index>(nodes.size());
    tensor.is_side_output = tensor.is_output && has_side_outputs(node.family) &&
                            value(index).name == 0 && value(index).index > 0;
  }
  nodes.push_back(node);
  if (op.kind == OpKind::fused) link_kernel_outputs(node);
}

void Graph::link_kernel_outputs(const Node& node) {
  const Fields& detail = words.fields(node.op->detail);
  const auto reads = detail.find("reads");
  if (reads == detail.end()) return;
  const auto name_of = [&](Index tensor) { return words.text(value(tensor).name); };
  std::vector<Index> waiting(outputs(node).begin(), outputs(node).end());
  std::map<std::string, Index> known;
  for (const Index input : inputs(node)) known[name_of(input)] = input;
  const auto names_read = [&](Index output) {
    const auto found = reads->second.lists.find(name_of(output));
    return found == reads->second.lists.end() ? nullptr : &found->second;
  };
  const auto is_ready = [&](Index output) {
    const auto* names = names_read(output);
    return names == nullptr || std::ranges::all_of(*names, [&](const std::string& name) {
             return known.contains(name);
           });
  };
  // Outputs are put in an order in which each comes after those that it reads.
  auto slot = operands_.end() - node.output_count;
  while (!waiting.empty()) {
    auto next = std::ranges::find_if(waiting, is_ready);
    if (next == waiting.end()) next = waiting.begin();
    const Index output = *slot++ = *next;
    waiting.erase(next);
    if (const auto* names = names_read(output)) {
      std::vector<Index>& list = kernel_sources_[output];
      for (const std::string& name : *names) {
        if (!known.contains(name)) continue;
        list.push_back(known[name]);
        tensors[list.back()].feeds_own_kernel = tensors[list.back()].is_output;
      }
    }
    known[name_of(output)] = output;
  }
}

std::span<const Index> Graph::sources(Index output) const {
  const Node& node = node_of(output);
  const auto found =
      node.op->kind == OpKind::fused ? kernel_sources_.find(output) : kernel_sources_.end();
  return found == kernel_sources_.end() ? inputs(node) : found->second;
}

std::vector<Origin> Graph::origins(Index output) const {
  const Operator& op = *node_of(output).op;
  if (op.kind != OpKind::fused) return {Origin{op.name, op.scope}};
  std::vector<Origin> chain;
  for (OriginId id = value(output).origin; id != kNone; id = chain.back().next) {
    chain.push_back(words.process().origins[id]);
  }
  return chain;
}

double Graph::argument(const Node& node, std::string_view name, double otherwise) const {
  for (const Index literal : literals(node)) {
    if (words.text(value(literal).name) == name) return std::abs(tensors[literal].print->sketch[0]);
  }
  const Fields& fields = words.fields(node.op->arguments);
  const auto found = fields.find(name);
  if (found == fields.end() || found->second.numbers.empty()) return otherwise;
  double largest = 0;
  for (const double number : found->second.numbers) largest = std::max(largest, std::abs(number));
  return largest;
}

Index Graph::input_named(const Node& node, std::initializer_list<std::string_view> names) const {
  for (const Index input : inputs(node)) {
    const bool named = std::ranges::find(names, words.text(value(input).name)) != names.end();
    if (named && tensors[input].print != nullptr && tensors[input].count > 0) return input;
  }
  return kNone;
}

}  // namespace numtrace
