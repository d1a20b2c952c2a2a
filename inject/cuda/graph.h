#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "inject/cuda/queue.h"

namespace numtrace::cuda {

// One launch of a captured graph, while its rows are being written.
class Replay {
 public:
  Replay(uint32_t number, size_t sites) : number_(number), deliveries_(sites) {}

  // Asks for the fingerprint that a site takes in this replay.
  void want(uint32_t site, Delivery deliver);
  void mark(Operator& row) const {
    row.graph_site = step_;
    row.graph_replay = number_;
  }

 private:
  friend class Graph;

  uint32_t number_;
  uint32_t step_ = 0;
  std::vector<Delivery> deliveries_;
};

// What we know of a captured graph: the fingerprint kernels that we added to it, and the steps
// that write the rows of a replay, in which nothing else tells us what runs.
class Graph {
 public:
  using Step = std::function<void(Replay&)>;

  // Captures a fingerprint of each tensor, and returns the number of the first site.
  uint32_t add_sites(Queue& queue, const StreamKey& stream, std::span<const TensorView> tensors);
  void add_step(Step step);

  // The rest call no CUDA.

  // Just before the launch. Without `record` the results are thrown away, but the sites must run
  // all the same, or this replay could use the leave that is given to the next.
  void replay(uint32_t number, bool record);
  void cancel_replay();
  // This memory is going away, so no later replay may read it.
  void retire(uint64_t begin, uint64_t end);

  std::atomic<bool> incomplete{false};  // It holds work of which there are no steps.
  std::atomic<bool> has_collective{false};

 private:
  std::mutex mutex_;
  std::vector<std::pair<Queue*, Site>> sites_;
  std::vector<Step> steps_;
  std::map<StreamKey, Scratch> scratch_;
};

}  // namespace numtrace::cuda
