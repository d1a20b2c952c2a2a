#pragma once

#include <vector>

#include "analyzer/attribute/lineage.h"
#include "analyzer/graph/flow.h"
#include "analyzer/judge/check.h"

namespace numtrace {

// Whether a tensor was held against its counterpart with a finite allowance.
inline bool is_compared(const Checks& checks, size_t side, Index tensor) {
  const Check* check = checks.at(side, tensor);
  return check != nullptr && check->outcome != Outcome::unjudged;
}

// Follows the work of one run that has no checks of its own. It is confirmed, and counts as
// compared, once something made from it is compared.
class UnpairedWork {
 public:
  explicit UnpairedWork(size_t side) : side_(side) {}

  // For one window after another.
  void follow(const Checks& checks);

  // These tell of the latest window. A token is kNone where there is nothing to confirm.
  [[nodiscard]] Index token_of_tensor(Index tensor) const { return flow_[tensor].token; }
  [[nodiscard]] Index token_of_node(Index node) const { return node_tokens_[node]; }
  // The token of the work that a tensor holds the result of, copies aside.
  [[nodiscard]] Index token_of_computation(Index tensor) const { return flow_[tensor].computation; }
  // Whether a compared tensor is the first to show what some operator did.
  [[nodiscard]] bool reveals_work(Index tensor) const { return flow_[tensor].reveals_work; }

  // The value that first confirmed the work, or kNone. It may lie in a later window.
  [[nodiscard]] ValueId confirmed_by(Index token) const { return lineage_.stamp(token); }

 private:
  struct Trail {
    Index token = kNone;
    Index computation = kNone;
    bool reveals_work = false;
  };

  Trail trail_to(const Graph& graph, Index tensor);
  void confirm_through_next_calls(const Checks& checks);

  size_t side_;
  Lineage lineage_;
  Flow<Trail> flow_;
  std::vector<Index> node_tokens_;
};

}  // namespace numtrace
