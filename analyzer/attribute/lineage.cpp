#include "analyzer/attribute/lineage.h"

namespace numtrace {

Index Lineage::append(Index a, Index b) {
  vertices_.push_back({{a, b}});
  return static_cast<Index>(vertices_.size() - 1);
}

Index Lineage::unite(Index a, Index b) {
  if (b == kNone || a == b) return a;
  // A marked set has nothing more to learn, so long runs stop adding vertices for it.
  if (a == kNone || is_marked(a)) return b;
  return is_marked(b) ? a : append(a, b);
}

void Lineage::mark(Index set, uint32_t stamp) {
  if (set == kNone) return;
  pending_.assign(1, set);
  while (!pending_.empty()) {
    Vertex& vertex = vertices_[pending_.back()];
    pending_.pop_back();
    if (vertex.stamp != kNone) continue;
    vertex.stamp = stamp;
    for (const Index part : vertex.parts) {
      if (part != kNone) pending_.push_back(part);
    }
  }
}

void Lineage::clear_marks() {
  for (Vertex& vertex : vertices_) vertex.stamp = kNone;
}

}  // namespace numtrace
