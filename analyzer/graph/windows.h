#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/correspond/plan.h"
#include "analyzer/graph/graph.h"
#include "analyzer/graph/samples.h"

namespace numtrace {

// Reads a process of each run as a series of pairs of graphs that hold the same work.
class Windows {
 public:
  // A window takes whole rounds. One of over twice `window_ops` operators is cut at about that
  // many.
  Windows(const Sources& sources, const Both<size_t>& processes, std::vector<Round> rounds,
          uint32_t window_ops, Both<const Joints*> joints = {});

  // Replaces the graphs with the next ones. False at the end.
  bool advance();

  [[nodiscard]] Graphs graphs() const { return {&*graphs_[0], &*graphs_[1]}; }
  [[nodiscard]] const Vocabulary& words(size_t side) const { return words_[side]; }
  [[nodiscard]] bool follows_unrecorded() const { return follows_unrecorded_; }
  // B's gradients over A's, where the first such factor was taken out.
  [[nodiscard]] double gradient_scale() const { return gradient_scale_; }
  // Whether the batch sizes differ, so that only the samples that both runs have are kept.
  [[nodiscard]] bool by_samples() const { return samples_.has_value(); }

 private:
  [[nodiscard]] bool is_long(const Round& round) const;
  [[nodiscard]] Both<Window> read(const Both<OpRange>& ops) const;
  Both<Window> take_rounds(Both<std::vector<OpId>>& round_starts);
  Both<Window> take_part_of_round();

  Sources sources_;
  Both<size_t> processes_;
  std::vector<Round> rounds_;
  uint32_t window_ops_;
  Both<const Joints*> joints_;
  double gradient_scale_ = 1;
  size_t next_round_ = 0;
  bool follows_unrecorded_ = false;
  Both<Vocabulary> words_;
  Both<History> histories_;
  std::optional<CommonSamples> samples_;
  Both<std::optional<Graph>> graphs_;
};

}  // namespace numtrace
