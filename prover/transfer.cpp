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

TensorRef tensor_ref(const Graph& graph, Index tensor) {
  const Tensor& facts = graph.tensors[tensor];
  return {
      .address = address_of(graph, tensor),
      .hash = facts.fingerprint->hash + graph.layout(tensor).flags,  // Equal only for equal values.
      .bytes = facts.count * dtype_info(dtype_info(facts.dtype).scalar).size,
      .dtype = facts.dtype};
}

std::optional<Transfer> transfer_into(const Checks& checks, Index tensor,
                                      std::span<const uint64_t> detours) {
  const Graph& b = *checks.graphs[1];
  const Check* check = checks.at(1, tensor);
  if (check == nullptr || b.tensors[tensor].count == 0 ||
      std::ranges::binary_search(detours, b.site(tensor))) {
    return std::nullopt;
  }
  const Tensor& source = checks.tensor(*check, 0);
  if (source.count != b.tensors[tensor].count ||
      !is_convertible(source.dtype, b.tensors[tensor].dtype)) {
    return std::nullopt;
  }
  return Transfer{tensor_ref(*checks.graphs[0], check->tensor(0)), tensor_ref(b, tensor)};
}

}  // namespace numtrace
