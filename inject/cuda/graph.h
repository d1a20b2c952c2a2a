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
  Replay(uint32_t number, size_t sites) : number_(number), wishes_(sites) {}

  // Asks for the fingerprint that a site takes in this replay.
  void want(uint32_t site, Delivery deliver, bool with_rows = false);
  void mark(Operator& row) const {
    row.graph_site = task_;
    row.graph_replay = number_;
  }

 private:
  friend class Graph;

  struct Wish {
    Delivery deliver;
    bool with_rows = false;
  };

  uint32_t number_;
  uint32_t task_ = 0;
  std::vector<Wish> wishes_;
};

// A captured graph: the fingerprint kernels that we added to it, called sites, and the tasks that
// record its operators at each replay. No callback reports what runs inside a replay.
class Graph {
 public:
  using Task = std::function<void(Replay&)>;

  // Captures a fingerprint of each tensor, and returns the number of the first site.
  uint32_t add_sites(Queue& queue, const StreamKey& stream, std::span<const Target> targets);
  void add_task(Task task);

  // The rest call no CUDA.

  // Just before the launch. Without `record` the results are thrown away. The sites get their
  // permits all the same, or this replay could use up those that are meant for the next.
  void replay(uint32_t number, bool record);
  void cancel_replay();
  // This memory is going away, so no later replay may read it.
  void retire(uint64_t begin, uint64_t end);

  std::atomic<bool> incomplete{false};  // It holds work that no task records.
  std::atomic<bool> has_collective{false};

 private:
  std::mutex mutex_;
  std::vector<std::pair<Queue*, Site>> sites_;
  std::vector<Task> tasks_;
  std::map<StreamKey, Scratch> scratch_;
};

}  // namespace numtrace::cuda
