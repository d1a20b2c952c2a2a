#include "inject/cuda/buffer_log.h"

#include <algorithm>

#include "util/thread_id.h"

namespace numtrace::cuda {
namespace {

using FingerprintField = std::optional<BandedFingerprint> BufferLaunch::Buffer::*;

// Answers the recorder with fingerprints that have already arrived.
class ArrivedReader final : public DeviceReader {
 public:
  ArrivedReader(Recorder& recorder, const BufferLaunch& launch, FingerprintField field)
      : recorder_(recorder), launch_(launch), field_(field) {}

  void read(const OpEvent& /*event*/, std::span<const DeviceRead> reads) override {
    for (const DeviceRead& read : reads) {
      const auto buffer = std::ranges::find(launch_.buffers, read.tensor.data,
                                            [](const auto& each) { return each.operand.data; });
      if (read.fingerprint == kNone) {
        recorder_.add_gap(GapKind::no_snapshot, "snapshots need PyTorch's operators");
      } else if (const auto& fingerprint = (*buffer).*field_) {
        recorder_.answer_fingerprint(read.fingerprint, *fingerprint, {});
      }
    }
  }

 private:
  Recorder& recorder_;
  const BufferLaunch& launch_;
  FingerprintField field_;
};

}  // namespace

Delivery BufferLog::delivery(const std::shared_ptr<BufferLaunch>& launch, size_t buffer,
                             Role role) {
  const std::lock_guard lock(mutex_);
  ++launch->awaited;
  return [this, launch, buffer, role](const Answer* answer) {
    const std::lock_guard delivering(mutex_);
    BufferLaunch::Buffer& target = launch->buffers[buffer];
    if (answer != nullptr) {
      (role == Role::input ? target.before : target.after) = answer->fingerprint;
    }
    --launch->awaited;
    write_finished();
  };
}

void BufferLog::append(std::shared_ptr<BufferLaunch> launch) {
  launch->event.thread = kernel_thread_id();
  const std::lock_guard lock(mutex_);
  launches_.push_back(std::move(launch));
  write_finished();
}

void BufferLog::write_finished() {
  for (; !launches_.empty() && launches_.front()->awaited == 0; launches_.pop_front()) {
    if (Recorder* recorder = Recorder::get()) write(*launches_.front(), *recorder);
  }
}

void BufferLog::write(BufferLaunch& launch, Recorder& recorder) {
  OpEvent& event = launch.event;
  for (const auto& [operand, read_only, before, after, site_before, site_after] : launch.buffers) {
    // What an allocation holds before anything has written to it means nothing.
    if (!operand.storage->may_be_uninitialised) event.inputs.push_back(operand);
    if (read_only) continue;
    const std::tuple argument{event.row.name, operand.value.name, operand.value.index};
    if (before && after && before->hash != after->hash) written_.insert(argument);
    if (!before || !after || written_.contains(argument)) event.outputs.push_back(operand);
  }
  for (const Operand& output : event.outputs) output.storage->may_be_uninitialised = false;
  ArrivedReader inputs(recorder, launch, &BufferLaunch::Buffer::before);
  event.reader = &inputs;
  recorder.begin(event);
  ArrivedReader outputs(recorder, launch, &BufferLaunch::Buffer::after);
  event.reader = &outputs;
  recorder.end(event);
  event.reader = nullptr;
}

}  // namespace numtrace::cuda
