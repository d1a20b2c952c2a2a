// Starts and stops the recorder of a process, or of each of its blocks.

#include <optional>
#include <stdexcept>

#include "inject/recorder/containment.h"
#include "inject/recorder/epoch.h"
#include "inject/recorder/per_process.h"
#include "inject/recorder/recorder.h"
#include "inject/run/launch.h"

namespace numtrace {
namespace {

struct ProcessState {
  std::mutex joining;
  std::atomic<bool> joined{records_only_blocks()};
  std::atomic<bool> is_between_blocks{records_only_blocks()};
  std::optional<Block> block;
  std::atomic<Recorder*> recorder{nullptr};
  std::optional<uint32_t> unselected_rank;
  std::atomic<DeviceReader*> device_reader{nullptr};
};

ProcessState& process_state() { return PerProcess<ProcessState>::get(); }

}  // namespace

Recorder* Recorder::get() {
  ProcessState& state = process_state();
  if (!state.joined) {
    const std::lock_guard lock(state.joining);
    if (!state.joined) {
      JoinedRun run = join_run();
      state.unselected_rank.reset();
      if (!run.options.ranks.contains(run.rank)) state.unselected_rank = run.rank;
      if (run.spool != nullptr) state.recorder = new Recorder(std::move(run));
      state.joined = true;
    }
  }
  return get_if_started();
}

Recorder* Recorder::get_if_started() {
  Recorder* recorder = process_state().recorder;
  return recorder == nullptr || recorder->spool_.failed() ? nullptr : recorder;
}

void Recorder::update_rank() {
  ProcessState& state = process_state();
  const std::lock_guard joining(state.joining);
  if (state.block && state.block->is_alone()) return;
  const Placement placement = placement_from_environment();
  Recorder* recorder = state.recorder;
  if (recorder == nullptr) {
    if (state.unselected_rank && state.unselected_rank != placement.rank) state.joined = false;
    return;
  }
  recorder->set_manifest(kRankKey, std::to_string(placement.rank));
  recorder->set_manifest(kWorldSizeKey, std::to_string(placement.world_size));
  const std::lock_guard lock(recorder->mutex_);
  recorder->run_.rank = placement.rank;
  if (recorder->options().ranks.contains(placement.rank)) return;
  recorder->write_gap(GapKind::unselected, "ranks outside --ranks", 1);
  state.recorder = nullptr;
}

void Recorder::begin_block(const BlockRequest& request) {
  ProcessState& state = process_state();
  const std::lock_guard joining(state.joining);
  if (state.block) throw std::runtime_error("another block is being recorded");
  const JoinedRun& run = state.block.emplace(request).run();
  StepCounter::get().forget_program();
  Epoch::forget_writers();
  if (run.spool != nullptr) state.recorder = new Recorder(run);
  state.is_between_blocks = false;
}

std::filesystem::path Recorder::end_block(const std::string& exception) {
  ProcessState& state = process_state();
  const std::lock_guard joining(state.joining);
  if (!state.block) return {};
  state.is_between_blocks = true;
  if (DeviceReader* reader = device_reader()) contained([&] { reader->finish_block(); });
  Block block = *std::exchange(state.block, std::nullopt);
  std::unique_lock<std::mutex> lock;
  if (Recorder* recorder = state.recorder.exchange(nullptr))
    lock = std::unique_lock(recorder->mutex_);
  return block.end(exception);
}

bool Recorder::is_between_blocks() { return process_state().is_between_blocks; }

void abandon_recording(std::string_view reason) noexcept {
  try {
    if (Recorder* recorder = Recorder::get()) recorder->fail(reason);
  } catch (const std::exception&) {
    // Out of memory even for this: all that is left is to stop.
    process_state().recorder = nullptr;
    process_state().joined = true;
  }
}

void set_device_reader(DeviceReader* reader) { process_state().device_reader = reader; }

DeviceReader* device_reader() { return process_state().device_reader; }

}  // namespace numtrace
