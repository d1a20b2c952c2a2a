#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "analyzer/both.h"
#include "trace/records.h"

namespace numtrace {

// Sets that grow along the data flow, and are marked backward from where it arrives. A set is the
// index of a vertex that points to what it includes, so a union takes constant time, and marking
// visits each vertex once. kNone is the empty set.
class Lineage {
 public:
  // A new member, together with those of `others`.
  Index add(Index others = kNone) { return append(others, kNone); }
  Index unite(Index a, Index b);

  // Gives `stamp` to the set and to all its members that have none yet.
  void mark(Index set, uint32_t stamp = 0);
  // kNone if it has not been marked.
  [[nodiscard]] uint32_t stamp(Index set) const {
    return set == kNone ? kNone : vertices_[set].stamp;
  }
  [[nodiscard]] bool is_marked(Index set) const { return stamp(set) != kNone; }
  void clear_marks();

 private:
  struct Vertex {
    Both<Index> parts;
    uint32_t stamp = kNone;
  };

  Index append(Index a, Index b);

  std::deque<Vertex> vertices_;
  std::vector<Index> pending_;
};

}  // namespace numtrace
