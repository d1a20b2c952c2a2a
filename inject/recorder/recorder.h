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
#include <utility>
#include <vector>

#include "inject/recorder/device_reader.h"
#include "inject/recorder/event.h"
#include "inject/recorder/samples.h"
#include "inject/recorder/snapshots.h"
#include "inject/recorder/substitution.h"
#include "inject/recorder/tables.h"
#include "inject/recorder/value_reader.h"
#include "inject/run/run.h"

namespace numtrace {

// Turns operators into rows of this process's spool, whichever framework reports them. Every
// method may be called from any thread, and may throw: call them inside `contained`.
class Recorder {
 public:
  // The recorder of this process; a forked child gets its own. Null if this rank is not selected
  // or recording has failed. The first call joins the run, so make it only with work to record.
  static Recorder* get();
  // The same, but null rather than joining the run.
  static Recorder* get_if_started();
  // Takes the rank anew from placement_from_environment(), and starts or stops as --ranks says.
  static void update_rank();

  explicit Recorder(JoinedRun run);

  [[nodiscard]] const RecordOptions& options() const { return run_.options; }

  // See Tables.
  StringId intern(std::string_view text);
  StringId intern_passing(std::string_view text);
  ScopeId intern(const Scope& scope);
  OriginId intern(const Origin& origin);
  std::shared_ptr<const TensorLayout> intern(const Layout& layout, std::span<const int64_t> sizes,
                                             std::span<const int64_t> strides);
  Scope scope(ScopeId id);
  std::string_view text(StringId id);

  uint32_t stream_number(int device, const void* stream);
  void set_manifest(std::string_view key, std::string_view value);
  void add_gap(GapKind kind, std::string_view reason, uint64_t count = 1);
  // See abandon_recording.
  void fail(std::string_view reason);

  void begin_root_call(bool starts_step);
  void end_optimizer_step();
  [[nodiscard]] bool seen_root_call() const { return root_calls_ != 0; }
  // Whether the current step is to be recorded. If not, `begin` must not be called.
  [[nodiscard]] bool step_selected() const { return step_selected_; }

  // Reads the inputs, and makes `event` the calling thread's open operator until it ends.
  void begin(OpEvent& event);
  // Reads the outputs and writes the rows. Returns kNone for an operator captured into a graph.
  OpId end(OpEvent& event);
  // Ends an operator that turned out to compute nothing.
  static void drop(OpEvent& event);
  // Where launches are added; null outside operators.
  static OpEvent* open_event();

  // How many functions that are marked through numtrace.h this thread has recorded.
  static uint64_t marks_of_thread();

  // See value_reader.h.
  bool holds_unrecorded_bytes(const Operand& operand, Check check, int threads);
  // Memory may have changed unobserved: no fingerprint taken so far is reused.
  void distrust_fingerprints();
  // Something that is not recorded writes to this storage.
  void note_unseen_write(Storage& storage);
  // Makes a device storage known before any recorded operator has used it.
  void note_device_storage(const std::shared_ptr<Storage>& storage);
  // The latest device storage known to hold this address.
  std::shared_ptr<Storage> device_storage_at(const void* address);
  // A captured graph goes on using this storage's memory, under whatever storage wraps it later.
  void note_graph_storage(const std::shared_ptr<Storage>& storage);
  std::shared_ptr<Storage> graph_storage(const void* base, uint64_t bytes);

  // Answers to the tickets of a DeviceRead. A snapshot is in row-major order.
  void answer_fingerprint(FingerprintId ticket, const Fingerprint& fingerprint);
  void answer_snapshot(SnapshotId ticket, std::span<const std::byte> elements);

 private:
  // Only with a plan, and without the lock.
  std::vector<Replacement> due(OpEvent& event, Role role, Action action) const;
  void replace(const OpEvent& event, std::span<const Replacement> replacements);

  // These expect the lock to be held.
  void enter_step(uint32_t step);
  void write_gap(GapKind kind, std::string_view reason, uint64_t count);
  void take_samples_and_snapshots(OpEvent& event, Role role, std::vector<DeviceRead>& reads);
  uint64_t next_address(const Operator& row);
  OpId write_rows(OpEvent& event);

  std::mutex mutex_;
  JoinedRun run_;
  SpoolWriter& spool_;
  Tables tables_;
  ValueReader reader_;
  Samples samples_;
  const std::unique_ptr<const RerunPlan> plan_;
  Snapshots snapshots_;

  uint32_t step_ = 0;
  uint32_t optimizer_steps_ = 0;
  std::atomic<uint32_t> root_calls_{0};
  std::atomic<bool> step_selected_{true};
  std::unordered_map<uint64_t, uint32_t> occurrences_;  // In this step.
  std::vector<Value> values_;
  bool declared_unseen_write_ = false;

  std::vector<std::pair<int, const void*>> streams_;
  std::unordered_map<pid_t, uint32_t> threads_;
  std::map<const std::byte*, std::weak_ptr<Storage>> device_storages_;
  std::map<std::pair<const void*, uint64_t>, std::weak_ptr<Storage>> graph_storages_;
};

}  // namespace numtrace
