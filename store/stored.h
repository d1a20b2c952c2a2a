#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace numtrace {

// Consecutive records that stay in the file until they are asked for. It is cheap to copy, and may
// outlive the window and the trace that it came from.
template <typename Record>
class Stored {
 public:
  using Source = std::function<std::vector<Record>(uint32_t first, uint32_t count)>;

  Stored() = default;
  Stored(std::shared_ptr<const Source> source, uint32_t first, uint32_t count)
      : source_(std::move(source)), first_(first), count_(count) {}

  [[nodiscard]] uint32_t size() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }

  // From any thread. Throws TraceError.
  [[nodiscard]] std::vector<Record> load() const {
    return empty() ? std::vector<Record>() : (*source_)(first_, count_);
  }

 private:
  std::shared_ptr<const Source> source_;
  uint32_t first_ = 0;
  uint32_t count_ = 0;
};

}  // namespace numtrace
