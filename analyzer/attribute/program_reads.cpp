#include "analyzer/attribute/program_reads.h"

#include <algorithm>

#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

constexpr size_t kSavedPairs = size_t{1} << 19U;

uint64_t key_of(const Checks& checks, const Check& check) {
  return combine_keys(checks.tensor(check, 0).fingerprint->hash,
                      checks.tensor(check, 1).fingerprint->hash);
}

}  // namespace

void ProgramReads::note(const Checks& checks, const Check& check, bool is_rounding) {
  const Tensor& tensor = checks.tensor(check, 0);
  if (tensor.is_result && !tensor.is_output && is_rounding) {
    double& error = tensor.count > kSketchBuckets ? of_tensors_ : of_few_numbers_;
    error = std::max(error, check.measured.error());
  }
  const bool is_kept = tensor.is_output && checks.graphs[0]->is_in_place(check.tensor(0));
  if (!tensor.is_result && !is_kept) return;
  saved_.resize(kSavedPairs);
  const uint64_t key = key_of(checks, check);
  saved_[(key >> 32U) % kSavedPairs] = key;
}

bool ProgramReads::were_saved(const Checks& checks, const Check& check) const {
  const uint64_t key = key_of(checks, check);
  return !saved_.empty() && saved_[(key >> 32U) % kSavedPairs] == key;
}

double ProgramReads::error_in(uint64_t count) const {
  return tolerance::kHostGain * std::max(of_tensors_, count > kSketchBuckets ? 0 : of_few_numbers_);
}

}  // namespace numtrace
