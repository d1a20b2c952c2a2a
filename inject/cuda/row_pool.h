#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace numtrace::cuda {

// Lends ranges of the rows of a table that was allocated beforehand.
class RowPool {
 public:
  struct Rows {
    uint64_t first;
    uint64_t count;
  };
  // The rows go back with the last copy. The pool must outlive it.
  using Lease = std::shared_ptr<const Rows>;

  explicit RowPool(uint64_t rows) : free_{{0, rows}} {}

  // Null if there is no such range. `count` is not 0.
  Lease lease(uint64_t count);

 private:
  void give_back(Rows rows);

  std::mutex mutex_;
  std::map<uint64_t, uint64_t> free_;  // Counts by first row.
};

}  // namespace numtrace::cuda
