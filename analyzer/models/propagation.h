#pragma once

#include <vector>

#include "analyzer/align/alignment.h"
#include "analyzer/graph/flow.h"
#include "analyzer/models/error.h"
#include "analyzer/models/models.h"

namespace numtrace {

// The precision at which a node multiplies float32 matrices.
enum class Precision : uint8_t { ieee, tf32, bf16 };
Precision product_precision(const Graph& graph, const Node& node);

// Carries error through one run's data flow. The caller visits a window's tensors in order, asks
// what is expected of each, and says what it then knows.
class Propagation {
 public:
  explicit Propagation(size_t side) : side_(side) {}

  void begin(const Graphs& graphs, const Alignment& alignment);
  Error expect(Index tensor);
  void settle(Index index, const Error& error);
  // The absolute error that a collective takes to the other ranks.
  [[nodiscard]] double error_sent(const Node& node) const;
  void end() { flow_.end(); }

 private:
  // All that a reader in a later window needs of a tensor.
  struct Known {
    Error error;
    double norm = -1;  // Negative if it was not read.
    float count = 1;
    DType dtype = DType::bytes;
    // A generated kernel of the other run may store it rounded, and go on with it unrounded.
    bool is_in_kernel = false;

    [[nodiscard]] double ratio() const;
  };

  [[nodiscard]] Error expect_input(Index input) const;
  Error expect_output(const Node& node, Index output);
  [[nodiscard]] Error route_to(const Node& node, Index output) const;
  [[nodiscard]] Error unread_output(const Node& node, Index output) const;
  [[nodiscard]] const Node* partner_of(const Node& node) const;
  [[nodiscard]] double operand_rounding(const Node& node, Index input) const;
  [[nodiscard]] bool is_exact(const ModelledCall& call) const;
  [[nodiscard]] LoneCast lone_cast(const ModelledCall& call) const;
  [[nodiscard]] double flips_passed_on(const ModelledCall& call) const;

  size_t side_;
  const Graph* graph_ = nullptr;
  const Graph* other_ = nullptr;
  const Alignment* alignment_ = nullptr;
  Flow<Known> flow_;
  std::vector<Operand> operands_;
};

}  // namespace numtrace
