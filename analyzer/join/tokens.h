#pragma once

#include <deque>
#include <vector>

#include "analyzer/join/stretch.h"

namespace numtrace {

// The stretches of one run in one round: one for each rank.
using Stretches = std::deque<Stretch>;

// The tokens of one run in one round, numbered in the order of ranks and calls.
class Tokens {
 public:
  struct Call {
    const Stretch* stretch;
    const ModelCall* call;
    Index first_token;
    Index first_run;
    bool may_continue;  // It goes on from the cache of the call before, with as many sequences.
  };
  // Consecutive tokens of one row, without the padding at its ends.
  struct Run {
    Index first;
    Index end;
    Index call;

    [[nodiscard]] uint32_t size() const { return end - first; }
  };

  explicit Tokens(const Stretches& stretches);

  std::vector<Call> calls;
  std::vector<Run> runs;
  std::vector<RowSignature> anchors;  // Of each token; kAbsentRow where the trace has no rows.
  std::vector<Index> words;           // Of each token; equal for equal tokens, in both runs.
  std::vector<Index> run_of;          // Of each token.

  [[nodiscard]] bool has_rows() const;
  [[nodiscard]] const Call& call_of(Index token) const { return calls[runs[run_of[token]].call]; }
  // The run that goes on with the same row of the batch in the next call, or kNone.
  [[nodiscard]] Index next_run(Index run) const;
  // How far apart two tokens are at the end of the model, where their context has had its say.
  [[nodiscard]] double gap_at_end(Index token, const Tokens& other, Index other_token) const;

 private:
  [[nodiscard]] const std::vector<TokenRows>& last_tensors(Index call) const;

  mutable std::vector<std::optional<std::vector<TokenRows>>> last_tensors_;
};

// Fills in `words`, and takes the padding off the runs.
void find_words(Both<Tokens>& tokens);

}  // namespace numtrace
