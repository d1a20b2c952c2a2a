#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>

#include "inject/recorder/device_reader.h"
#include "inject/recorder/event.h"

namespace numtrace {

// Turns operators into rows of this process's spool, whichever framework reports them. Every
// method may be called from any thread, and may throw: call them inside `contained`.
class Recorder {
 public:
  // The recorder of this process; a forked child gets its own. Null if this rank is not selected
  // or recording has failed. Nothing is created on disk until an operator or a gap is recorded.
  static Recorder* get();

  StringId intern(std::string_view text);
  ScopeId intern(const Scope& scope);
  OriginId intern(const Origin& origin);
  std::shared_ptr<const TensorLayout> intern(const Layout& layout, std::span<const int64_t> sizes,
                                             std::span<const int64_t> strides);
  uint32_t stream_number(int device, const void* stream);
  void set_manifest(std::string_view key, std::string_view value);
  void add_gap(GapKind kind, std::string_view reason, uint64_t count = 1);

  // Whether the current step is to be recorded. If not, `begin` must not be called.
  [[nodiscard]] bool step_selected() const;
  // Reads the inputs, and makes `event` the calling thread's open operator until it ends.
  void begin(OpEvent& event);
  // Reads the outputs and writes the rows.
  OpId end(OpEvent& event);
  // Where launches are added; null outside operators.
  static OpEvent* open_event();

  // Memory may have changed unobserved: no fingerprint taken so far is reused.
  void distrust_fingerprints();
  // The live device storage that holds this address, if an operator has met it.
  std::shared_ptr<Storage> device_storage_at(const void* address);

  // Answers to the tickets of a DeviceRead. A snapshot is in row-major order.
  void answer_fingerprint(FingerprintId ticket, const Fingerprint& fingerprint);
  void answer_snapshot(SnapshotId ticket, std::span<const std::byte> elements);
};

}  // namespace numtrace
