#pragma once

// A new epoch begins whenever memory may have changed unobserved. A fingerprint is reused only in
// the epoch in which it was taken.

#include <atomic>
#include <cstdint>

namespace numtrace {

class Epoch {
 public:
  static uint64_t current() { return latest; }
  // Storages remember no writer and no fingerprint from before this epoch.
  static uint64_t oldest_remembered() { return oldest; }

  // Something may have written to tensors that it did not declare, so inputs are read again.
  static void distrust_fingerprints() { ++latest; }
  // Whole stretches of the program ran unrecorded, so the known writers are wrong as well.
  static void forget_writers() { oldest = ++latest; }

 private:
  static inline std::atomic<uint64_t> latest{0};
  static inline std::atomic<uint64_t> oldest{0};
};

}  // namespace numtrace
