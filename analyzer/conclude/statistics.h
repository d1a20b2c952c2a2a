#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "analyzer/result.h"

namespace numtrace {

// How large the errors and the allowances were, over the outputs that were compared.
class Statistics {
 public:
  static constexpr int kBinsPerOctave = 2;
  static constexpr int kOctaves = 56;

  struct Step {
    StepSummary summary;
    double log_error_sum = 0;
    uint64_t blind_after_cause = 0;  // Of the summary's blind outputs.
  };

  // The last bin holds the blind ones.
  std::array<uint64_t, kBinsPerOctave * kOctaves + 1> allowances{};
  std::map<uint32_t, Step> by_step;

  void add(uint32_t step, double error, double allowed_error, bool follows_cause);
  void merge(const Statistics& other);

  // Where no cause stands, its error has died out before any result, and hid nothing.
  [[nodiscard]] Sensitivity sensitivity(bool causes_stand) const;
  [[nodiscard]] std::vector<StepSummary> steps() const;

 private:
  [[nodiscard]] double quantile(double share, uint64_t outputs) const;
};

}  // namespace numtrace
