#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/judge/check.h"

namespace numtrace {

// The edges that lead through the program: numbers that it reads or saves can come back as
// arguments and as data.
class ProgramReads {
 public:
  // For every check that differs, in the order of one run.
  void note(const Checks& checks, const Check& check, bool is_rounding);
  // The program has seen a fault. After another choice, it may do anything differently.
  void mislead(bool by_choice) {
    is_misled_ = true;
    is_steered_ |= by_choice;
  }

  [[nodiscard]] bool is_misled() const { return is_misled_; }
  [[nodiscard]] bool is_steered() const { return is_steered_; }
  // Whether both runs had these very tensors before, as when they load their own checkpoints.
  [[nodiscard]] bool were_saved(const Checks& checks, const Check& check) const;
  // The relative error that rounding may have given to so many numbers from the program.
  [[nodiscard]] double error_in(uint64_t count) const;

 private:
  double of_few_numbers_ = 0;
  double of_tensors_ = 0;
  bool is_misled_ = false;
  bool is_steered_ = false;
  std::vector<uint64_t> saved_;  // Of a fixed size: a later pair may take an earlier one's place.
};

}  // namespace numtrace
