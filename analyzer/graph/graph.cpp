#include "analyzer/graph/graph.h"

#include <algorithm>
#include <cmath>

namespace numtrace {

std::span<const Index> Graph::sources(Index output) const {
  const Node& node = node_of(output);
  const auto found =
      node.op->kind == OpKind::fused ? kernel_sources_.find(output) : kernel_sources_.end();
  return found == kernel_sources_.end() ? inputs(node) : found->second;
}

std::vector<Origin> Graph::origins(Index output) const {
  const Operator& op = *node_of(output).op;
  if (op.kind != OpKind::fused) return {Origin{op.name, op.scope}};
  return words.origins(value(output).origin);
}

double Graph::argument(const Node& node, std::string_view name, double otherwise) const {
  for (const Index literal : literals(node)) {
    if (words.text(value(literal).name) == name) {
      return std::abs(tensors[literal].fingerprint->sketch[0]);
    }
  }
  if (node.op->arguments == 0) return otherwise;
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
    if (named && tensors[input].fingerprint != nullptr && tensors[input].count > 0) return input;
  }
  return kNone;
}

bool Graph::is_model_work(const Node& node) const {
  const Operator& op = *node.op;
  if (node.input_count == 0 || node.has(kCopies) || op.kind == OpKind::collective) return false;
  const Scope& scope = words.process().scopes[op.scope];
  return scope.module_class != 0 || scope.module != 0 || op.phase == Phase::backward ||
         op.phase == Phase::optimizer || op.kind != OpKind::eager || node.has(kMultipliesMatrices);
}

bool Graph::is_in_place(Index output) const {
  const Node& node = node_of(output);
  if (node.op->kind != OpKind::fused) return value(output).name != 0;
  const uint64_t storage = value(output).storage;
  return storage != 0 && std::ranges::any_of(inputs(node), [&](Index input) {
           return value(input).storage == storage && tensors[input].fingerprint != nullptr;
         });
}

uint64_t Graph::site(Index tensor) const {
  const Operator& op = *node_of(tensor).op;
  uint64_t key = words.key(op.name);
  for (const uint64_t part :
       {words.module_key(op.scope), words.line_key(op.scope), static_cast<uint64_t>(op.phase),
        static_cast<uint64_t>(value(tensor).role), words.key(value(tensor).name)}) {
    key = combine_keys(key, part);
  }
  return key;
}

}  // namespace numtrace
