#pragma once

#include <unordered_map>
#include <vector>

#include "analyzer/graph/graph.h"

namespace numtrace {

// What a stage knows of each tensor of one run. It lasts as long as the tensor has readers, so an
// edge from an earlier window is like any other.
template <class State>
class Flow {
 public:
  void begin(const Graph& graph) {
    graph_ = &graph;
    states_.assign(graph.tensors.size(), State{});
  }

  State& operator[](Index tensor) { return states_[tensor]; }
  const State& operator[](Index tensor) const { return states_[tensor]; }

  // Calls `visit` with the state of each tensor that this one is directly made from.
  template <class Visit>
  void for_each_source(Index tensor, Visit visit) const {
    const bool is_output = graph_->tensors[tensor].is_output;
    for (const Index source : is_output ? graph_->sources(tensor) : graph_->writers(tensor)) {
      visit(states_[source]);
    }
    for (const ValueId writer : graph_->earlier_writers(tensor)) {
      if (const auto found = carried_.find(writer); found != carried_.end()) visit(found->second);
    }
  }

  void end() {
    for (const ValueId value : graph_->last_read) carried_.erase(value);
    for (Index tensor = 0; tensor < states_.size(); ++tensor) {
      if (graph_->tensors[tensor].is_read_later) {
        carried_[graph_->window.first_value + tensor] = states_[tensor];
      }
    }
  }

 private:
  const Graph* graph_ = nullptr;
  std::vector<State> states_;
  std::unordered_map<ValueId, State> carried_;
};

}  // namespace numtrace
