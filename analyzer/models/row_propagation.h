#pragma once

#include <vector>

#include "analyzer/graph/flow.h"
#include "analyzer/models/models.h"
#include "analyzer/models/scale_models.h"
#include "analyzer/row_distance.h"

namespace numtrace {

// The error that a tensor's rows are known, or expected, to have. See RowDistance.
struct RowError {
  float typical = 0;
  float worst = 0;
  float channel = 0;
  ScaleRange scale;  // The coherent part, apart from what `typical` adds by chance.
  // How far from that single rows lie, which matters once an operator groups them otherwise.
  float scale_spread = 0;
  // The largest typical error of the pairs that it is made from.
  float entering = 0;
  uint64_t width = 0;  // Of the rows that all this is about; 0 if they are of several kinds.
  // How many rows or bands the scale was measured in, while they have only been moved or multiplied
  // by numbers since; else 0.
  uint32_t kept_parts = 0;
  uint8_t operators = 0;  // On the longest way from those pairs.
  // One of them has no model that says how one row or the norm can move.
  bool is_rough = false;
};

// Carries the error of rows through one run's data flow, as Propagation does that of the whole.
// The models are the same, but see each tensor as if all its rows were like the median one.
class RowPropagation {
 public:
  void begin(const Graph& graph);
  RowError expect(Index tensor);
  void settle(Index tensor, const RowError& error) { flow_[tensor] = error; }
  [[nodiscard]] const RowError& known(Index tensor) const { return flow_[tensor]; }
  void end() { flow_.end(); }

 private:
  [[nodiscard]] RowError of_sources(Index tensor) const;
  [[nodiscard]] RowError expect_output(Index output);
  [[nodiscard]] bool is_growing_power(const Node& node, Index output) const;
  [[nodiscard]] bool has_poles(const Node& node, Index output) const;
  [[nodiscard]] double typical_error(const Node& node, Index output);
  [[nodiscard]] Fingerprint typical_fingerprint(Index tensor);

  const Graph* graph_ = nullptr;
  Flow<RowError> flow_;
  std::vector<float> shares_;  // Of each tensor's norm, what typical rows would have; 0 if unknown.
  std::vector<Fingerprint> fingerprints_;
  std::vector<Operand> operands_;
  std::vector<ScaleRange> scales_;
};

// The error of a tensor that is made of both, or may have come by either route.
RowError either_of(const RowError& a, const RowError& b);

// What is known of rows once they have been measured. `whole` is the error of the whole tensor.
RowError measured_row_error(const RowDistance& distance, double whole, double rows_in_part);

}  // namespace numtrace
