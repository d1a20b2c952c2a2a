#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "analyzer/attribute/diagnosis.h"

namespace numtrace {

// Keeps causes until it is known which of them stand. A site that fails in every step of a long
// run is described only the first few times.
class CauseLog {
 public:
  struct Entry {
    Both<Index> tokens{kNone, kNone};  // In each run's Spread.
    bool stands_anyway = false;
    bool is_secondary = false;
    bool is_data = false;
  };
  using ExactFiguresOf = std::function<std::optional<ExactFigures>(const Checks&, const Check&)>;

  CauseLog(Both<size_t> processes, ExactFiguresOf exact_figures)
      : processes_(processes), exact_figures_(std::move(exact_figures)) {}

  void add(const Checks& checks, const Check& check, const Diagnosis& diagnosis,
           const Entry& entry);
  // Visits the causes in the order they were added. `words` are run A's.
  void finish(const Both<Spread>& spreads, const Vocabulary& words,
              const std::function<void(Cause)>& visit) const;

 private:
  struct Occurrence : Entry {
    Index description = kNone;
    Both<OpId> ops{};
    Both<ValueId> outputs{};
    uint32_t later_steps = 0;  // Since its description.
    Index node = kNone;        // In its window.
    double input_error = 0;
    double output_error = 0;
    double allowed_error = 0;
    double absolute_error = 0;
    std::optional<NoLimit> no_limit;
    std::optional<TransferId> transfer;
  };
  struct Description {
    Finding finding;
    Both<OpId> ops;
    uint32_t step;
  };
  struct Site {
    Index latest = kNone;
    uint32_t descriptions = 0;
  };

  [[nodiscard]] Cause cause_for(const Occurrence& occurrence) const;

  Both<size_t> processes_;
  ExactFiguresOf exact_figures_;
  std::deque<Occurrence> occurrences_;
  std::deque<Description> descriptions_;
  std::unordered_map<uint64_t, Site> sites_;
};

}  // namespace numtrace
