#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "inject/cuda/ring.h"
#include "inject/cuda/row_pool.h"
#include "trace/records.h"

namespace numtrace::cuda {

// Is called once, from any thread: with a tensor's fingerprint, or with null if it was lost.
using Delivery = std::function<void(const Fingerprint*)>;

// Answers a ticket of the recorder's. One that is never answered counts as lost.
Delivery answer_to(FingerprintId ticket);

inline constexpr std::string_view kStickyErrorReason = "the CUDA context had a fatal error";

// Marks the trace incomplete, and warns the first time for each reason.
void report_loss(std::string_view reason, uint64_t count = 1);

// The results that one context owes us. It calls no CUDA.
class Inbox {
 public:
  struct Expected {
    DType scalar;
    uint64_t count;
    Delivery deliver;         // Empty if nobody wants it.
    RowPool::Lease cells;     // What the kernel uses, which stays
    RowPool::Lease site_row;  // reserved until it has finished.
  };

  explicit Inbox(RingReader ring) : ring_(ring) {}

  // Before the launch, since the result may come at any time after it.
  void expect(uint32_t key, uint32_t replay, Expected expected);
  // The launch failed.
  void cancel(uint32_t key, uint32_t replay);

  // Delivers what has arrived.
  void drain();
  // Drains, and gives up on all else, now and later.
  void close(std::string_view reason);

  [[nodiscard]] uint64_t outstanding() const { return outstanding_; }
  // Why it was closed; empty while it is open.
  [[nodiscard]] std::string closure() const;

 private:
  using Table = std::unordered_map<uint64_t, Expected>;
  static void lose(Table& table, std::string_view reason);

  std::mutex draining_;  // Held while delivering, so that a drain returns only when all is written.
  RingReader ring_;

  mutable std::mutex mutex_;
  Table expected_;
  std::atomic<uint64_t> outstanding_{0};
  uint64_t announced_ = 0;
  std::string closure_;
};

}  // namespace numtrace::cuda
