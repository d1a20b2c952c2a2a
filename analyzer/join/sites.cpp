#include "analyzer/join/sites.h"

#include <unordered_map>
#include <unordered_set>

namespace numtrace {
namespace {

uint64_t site_key(const WindowView& view, const Operator& op) {
  uint64_t key = view.words.key(op.name);
  for (const uint64_t part :
       {view.words.module_key(op.scope), view.words.line_key(op.scope), uint64_t(op.phase),
        uint64_t(op.input_count), uint64_t(op.output_count)})
    key = combine_keys(key, part);
  return key;
}

class SiteList {
 public:
  // The n-th time that a piece passes a line of a module goes with the n-th time of each other.
  void add_piece(const Stretch& stretch, OpRange ops, Index call, const ModelCall* piece,
                 bool may_add) {
    const uint64_t model = piece == nullptr ? 0 : piece->model + 1;
    std::unordered_map<uint64_t, uint32_t> passes;
    std::vector<Index> visited;
    const size_t known = sites_.size();
    for (Index op = ops.begin; op < ops.end; ++op) {
      const Operator& row = stretch.window.ops[op];
      // Checkpoints are loaded on several threads, in an order of their own on each rank.
      if (!may_add && row.phase == Phase::setup && row.thread != 0) continue;
      const uint64_t key = combine_keys(site_key(stretch.view, row), model);
      const uint64_t nth = combine_keys(key, passes[key]++);
      if (!may_add && !site_of_.contains(nth)) continue;
      const auto [site, is_new] = site_of_.try_emplace(nth, sites_.size());
      if (is_new) {
        sites_.emplace_back();
        lines_.push_back(key);
      }
      sites_[site->second].push_back(
          {&stretch, op, call, piece == nullptr ? 1 : piece->anchor.batch});
      visited.push_back(site->second);
    }
    for (const auto& [line, count] : passes) {
      if (passes_.try_emplace(line, count).first->second != count) uneven_lines_.insert(line);
    }
    if (sites_.size() > known) place_new_sites(visited, known);
  }

  std::vector<Site> in_order() && {
    std::vector<Site> ordered;
    for (const Index site : order_) {
      sites_[site][0].is_in_uneven_loop = uneven_lines_.contains(lines_[site]);
      ordered.push_back(std::move(sites_[site]));
    }
    return ordered;
  }

 private:
  // New sites go just before the next known site of their piece, or else at the end.
  void place_new_sites(const std::vector<Index>& visited, size_t known) {
    std::vector<size_t> place(known);
    for (size_t i = 0; i < known; ++i) place[order_[i]] = i;
    std::vector<Index> merged;
    std::vector<Index> waiting;
    size_t next = 0;
    const auto advance_to = [&](size_t end) {
      merged.insert(merged.end(), order_.begin() + ptrdiff_t(next),
                    order_.begin() + ptrdiff_t(end));
      merged.insert(merged.end(), waiting.begin(), waiting.end());
      waiting.clear();
      next = end;
    };
    for (const Index site : visited) {
      if (site >= known) {
        waiting.push_back(site);
      } else if (place[site] >= next) {
        advance_to(place[site]);
        merged.push_back(order_[next++]);
      }
    }
    advance_to(known);
    order_ = std::move(merged);
  }

  std::unordered_map<uint64_t, Index> site_of_;
  std::vector<Site> sites_;
  std::vector<Index> order_;
  std::vector<uint64_t> lines_;                    // Of each site.
  std::unordered_map<uint64_t, uint32_t> passes_;  // Of each line, in the first piece that has it.
  std::unordered_set<uint64_t> uneven_lines_;
};

}  // namespace

std::vector<Site> gather_sites(const JoinedRound& round, size_t side) {
  SiteList list;
  Index call = 0;
  for (const Stretch& stretch : round.stretches[side]) {
    const bool is_first = &stretch == &round.stretches[side].front();
    const auto op_count = static_cast<Index>(stretch.window.ops.size());
    list.add_piece(stretch, {0, stretch.calls.empty() ? op_count : stretch.calls[0].ops.begin},
                   kNone, nullptr, is_first);
    for (const ModelCall& piece : stretch.calls) {
      if (round.is_kept[side][call]) list.add_piece(stretch, piece.ops, call, &piece, is_first);
      ++call;
    }
  }
  return std::move(list).in_order();
}

}  // namespace numtrace
