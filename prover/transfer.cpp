#include "prover/transfer.h"

#include <algorithm>

#include "prover/elements.h"

namespace numtrace {

ValueAddress address_of(const Window& window, uint32_t rank, Index tensor) {
  const Value& value = window.values[tensor];
  const Operator& op = window.ops[value.op - window.first_op];
  const uint32_t position = window.first_value + tensor - op.first_value;
  return {.op = op.address,
          .rank = rank,
          .position = value.role == Role::input ? position : position - op.input_count,
          .role = value.role};
}

ValueAddress address_of(const Graph& graph, Index tensor) {
  return address_of(graph.window, graph.words.process().rank, tensor);
}

Endpoint endpoint_of(const Graph& graph, Index tensor) {
  const Tensor& facts = graph.tensors[tensor];
  return {.address = address_of(graph, tensor),
          .hash = facts.print->hash + graph.layout(tensor).flags,  // Equal only for equal values.
          .bytes = facts.count * dtype_info(dtype_info(facts.dtype).scalar).size,
          .dtype = facts.dtype};
}

uint64_t site_of(const Graph& graph, Index tensor) {
  const Operator& op = *graph.node_of(tensor).op;
  const Value& value = graph.value(tensor);
  uint64_t site = graph.words.key(op.name);
  for (const uint64_t part : {graph.words.module_key(op.scope), graph.words.line_key(op.scope),
                              static_cast<uint64_t>(op.phase), static_cast<uint64_t>(value.role),
                              graph.words.key(value.name)}) {
    site = combine_keys(site, part);
  }
  return site;
}

bool is_detour(const JudgedWindow& window, const Pair& pair) {
  const CauseId id = window.errors[pair.tensor[window.lead]].cause;
  return id != kNone && !window.causes[id].is_flip() && !window.causes[id].stands();
}

std::optional<Transfer> transfer_into(const JudgedWindow& window, Index tensor) {
  const Graph& b = *window.graphs[1];
  const Pair* pair = window.alignment.pair(1, tensor);
  if (pair == nullptr || window.standings[1][tensor] != Standing::checked ||
      b.tensors[tensor].count == 0 || is_detour(window, *pair) ||
      std::ranges::count(b.literals(b.node_of(tensor)), tensor) > 0) {
    return std::nullopt;
  }
  const Tensor& source = window.graphs[0]->tensors[pair->tensor[0]];
  if (source.count != b.tensors[tensor].count ||
      !is_convertible(source.dtype, b.tensors[tensor].dtype)) {
    return std::nullopt;
  }
  return Transfer{endpoint_of(*window.graphs[0], pair->tensor[0]), endpoint_of(b, tensor)};
}

}  // namespace numtrace
