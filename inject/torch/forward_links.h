#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>

#include "trace/records.h"

namespace numtrace::torch {

struct ForwardLink {
  ScopeId scope = 0;
  OpId op = kNone;  // Views and custom functions have no row.
};

// Finds the operator that made an autograd node, from any thread.
class ForwardLinks {
 public:
  // Operators only peek at the sequence number, so of those that share one the last made the node.
  void add(uint64_t thread, int64_t sequence, ForwardLink link);
  // An operator may make several nodes, so this is the last link at or before `sequence`.
  ForwardLink find(uint64_t thread, int64_t sequence);

 private:
  struct Entry {
    int64_t sequence;
    ForwardLink link;
  };

  std::mutex mutex_;
  std::map<uint64_t, std::deque<Entry>> threads_;
};

}  // namespace numtrace::torch
