#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analyzer/attribute/cause_log.h"
#include "analyzer/attribute/coverage.h"
#include "analyzer/attribute/lone_results.h"

namespace numtrace {

// What is known of a check by the end of its window.
struct Standing {
  bool is_blamed = false;
  bool is_inherited = false;  // It carries the error of an earlier cause.
  // It is data that no model has used, an output that nothing uses, or work done once more.
  bool is_set_aside = false;
  // It shows what an operator did, or data coming in. Other checks only see a tensor again.
  bool is_new = false;
};

// From the checks of two processes to the causes of their differences.
class Attribution {
 public:
  Attribution(const Setting& setting, CauseLog::ExactFiguresOf exact_figures);
  Attribution(const Attribution&) = delete;
  Attribution& operator=(const Attribution&) = delete;

  // For one window after another. Returns the standing of each check.
  std::vector<Standing> add_window(const Checks& checks, bool follows_unrecorded);

  // These are for after the last window. `words` are run A's.
  void for_each_cause(const Vocabulary& words, const std::function<void(Cause)>& visit) const {
    causes_.finish(spreads_, words, visit);
  }
  [[nodiscard]] const LoneResults& lone_results() const { return lone_results_; }
  [[nodiscard]] Coverage coverage(size_t side) const { return coverage_[side].finish(); }
  [[nodiscard]] const std::map<TransferId, Sent>& sent() const { return sent_; }
  [[nodiscard]] std::vector<uint64_t> detours() const { return spreads_[1].detours(); }

 private:
  struct Failure {
    std::optional<Diagnosis> diagnosis;
    Excuse excuse = Excuse::none;
    bool has_clean_inputs = true;
    CauseLog::Entry entry;
  };

  void examine(const Checks& checks, const Check& check, size_t side, Taint& taint,
               Failure& failure);
  [[nodiscard]] bool is_noise(const Checks& checks, const Check& check) const;
  [[nodiscard]] Standing standing_of(const Checks& checks, const Check& check) const;
  void note_sent(const Checks& checks, size_t side);

  Setting setting_;
  bool follows_unrecorded_ = false;
  Both<UnpairedWork> unpaired_{UnpairedWork(0), UnpairedWork(1)};
  RegionFinder regions_{unpaired_};
  Both<CoverageCounter> coverage_{CoverageCounter(0, unpaired_[0]),
                                  CoverageCounter(1, unpaired_[1])};
  LoneResults lone_results_{setting_, unpaired_};
  Both<Spread> spreads_{Spread(0, setting_), Spread(1, setting_)};
  CauseLog causes_;
  std::map<TransferId, Sent> sent_;
};

}  // namespace numtrace
