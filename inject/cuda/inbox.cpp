#include "inject/cuda/inbox.h"

#include "inject/recorder/recorder.h"

namespace numtrace::cuda {
namespace {

uint64_t result_id(uint32_t key, uint32_t replay) { return (uint64_t{key} << 32U) | replay; }

}  // namespace

Delivery answer_to(FingerprintId ticket) {
  return [ticket](const Answer* answer) {
    Recorder* recorder = Recorder::get_if_started();
    if (recorder != nullptr && answer != nullptr)
      recorder->answer_fingerprint(ticket, answer->fingerprint, answer->rows);
  };
}

void report_loss(std::string_view reason, uint64_t count) {
  Recorder* recorder = Recorder::get();
  // The values themselves count how much was lost.
  if (recorder == nullptr || !recorder->add_gap_once(GapKind::lost, reason, count)) return;
  warn("the trace will be incomplete: " + std::string(reason));
}

void Inbox::expect(uint32_t key, uint32_t replay, Expected expected) {
  std::unique_lock lock(mutex_);
  if (!closure_.empty()) {
    lock.unlock();
    if (expected.deliver) expected.deliver(nullptr);
    return;
  }
  expected_.emplace(result_id(key, replay), std::move(expected));
  outstanding_ = expected_.size();
  ++announced_;
}

void Inbox::cancel(uint32_t key, uint32_t replay) {
  std::unique_lock lock(mutex_);
  const auto node = expected_.extract(result_id(key, replay));
  if (node.empty()) return;
  outstanding_ = expected_.size();
  --announced_;
  lock.unlock();
  if (node.mapped().deliver) node.mapped().deliver(nullptr);
}

void Inbox::drain() {
  const std::lock_guard draining(draining_);
  for (fp::Result result; ring_.next(result);) {
    std::unique_lock lock(mutex_);
    const auto node = expected_.extract(result_id(result.key, result.replay));
    lock.unlock();
    if (node.empty() || !node.mapped().deliver) continue;
    const Expected& expected = node.mapped();
    read_rows(row_ring_, result, expected.rows, rows_);
    const Answer answer{fp::finish(result.total, result.bands, expected.scalar, expected.count),
                        rows_};
    expected.deliver(&answer);
  }
  // Which results were overwritten shows only once nothing more is on its way.
  Table overwritten;
  {
    const std::lock_guard lock(mutex_);
    if (ring_.passed() >= announced_ && !expected_.empty()) overwritten.swap(expected_);
    outstanding_ = expected_.size();
  }
  lose(overwritten, "the GPU produced fingerprints faster than they were read");
}

void Inbox::close(std::string_view reason) {
  drain();
  Table rest;
  {
    const std::lock_guard lock(mutex_);
    if (closure_.empty()) closure_ = reason;
    rest.swap(expected_);
    outstanding_ = 0;
  }
  lose(rest, reason);
}

std::string Inbox::closure() const {
  const std::lock_guard lock(mutex_);
  return closure_;
}

void Inbox::lose(Table& table, std::string_view reason) {
  uint64_t wanted = 0;
  for (const auto& [id, expected] : table) {
    if (!expected.deliver) continue;
    expected.deliver(nullptr);
    ++wanted;
  }
  if (wanted != 0) report_loss(reason, wanted);
}

}  // namespace numtrace::cuda
