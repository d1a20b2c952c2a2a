#pragma once

#include <unordered_set>

#include "analyzer/join/slot.h"

namespace numtrace {

// What one run's tensors tell the other of the form in which to join its own.
class Survey {
 public:
  Survey(const std::vector<Site>& sites, size_t call_count);

  std::unordered_set<uint64_t> without_rows;  // Keys of slots whose tokens cannot be told apart.
  std::unordered_set<uint64_t> sizes;         // Each output's module key with the size of a piece.
  double gradient_squares = 0;  // Of the largest gradient that its optimizer is given.
  double roundoff = 0;
  const Site* loss = nullptr;  // That makes its last single number before the backward pass.

  // What the single numbers of a slot's pieces may make together: their sum, their mean, and their
  // means by samples and by the labels that each call's loss counted.
  [[nodiscard]] std::vector<double> totals(const Slot& slot, const Site& pieces) const;
  // The relative distance to the nearest of all such totals.
  [[nodiscard]] double gap_to(double number) const;

 private:
  void note_labels(const Slot& slot);
  void add(const Slot& slot);

  std::vector<double> labels_;  // Of each call.
  std::vector<double> totals_;  // Sorted.
  bool is_past_loss_ = false;
};

}  // namespace numtrace
