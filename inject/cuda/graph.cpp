#include "inject/cuda/graph.h"

namespace numtrace::cuda {

void Replay::want(uint32_t site, Delivery deliver, bool with_rows) {
  wishes_[site].with_rows |= with_rows;
  Delivery& slot = wishes_[site].deliver;
  if (!slot) {
    slot = std::move(deliver);
    return;
  }
  slot = [first = std::move(slot), second = std::move(deliver)](const Answer* answer) {
    first(answer);
    second(answer);
  };
}

uint32_t Graph::add_sites(Queue& queue, const StreamKey& stream, std::span<const Target> targets) {
  std::unique_lock lock(mutex_);
  Scratch& scratch = scratch_[stream];
  lock.unlock();
  std::vector<Site> sites = queue.capture(stream.handle, targets, scratch);
  lock.lock();
  for (Site& site : sites) sites_.emplace_back(&queue, std::move(site));
  return static_cast<uint32_t>(sites_.size() - sites.size());
}

void Graph::add_task(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
}

void Graph::replay(uint32_t number, bool record) {
  const std::lock_guard lock(mutex_);
  Replay replay(number, sites_.size());
  for (; record && replay.task_ < tasks_.size(); ++replay.task_) tasks_[replay.task_](replay);
  for (size_t i = 0; i < sites_.size(); ++i) {
    const auto& [queue, site] = sites_[i];
    auto& [deliver, with_rows] = replay.wishes_[i];
    if (site.row) {
      queue->permit(site, std::move(deliver), with_rows);
    } else if (deliver) {
      report_loss("a graph was replayed without a fingerprint, or after its memory was freed");
      deliver(nullptr);
    }
  }
}

void Graph::cancel_replay() {
  const std::lock_guard lock(mutex_);
  for (const auto& [queue, site] : sites_) {
    if (site.row) queue->revoke(site);
  }
}

void Graph::retire(uint64_t begin, uint64_t end) {
  const std::lock_guard lock(mutex_);
  for (auto& [queue, site] : sites_) {
    if (site.begin < end && begin < site.end) site.row = nullptr;
  }
}

}  // namespace numtrace::cuda
