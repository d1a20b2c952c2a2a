#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "analyzer/correspond/outline.h"
#include "analyzer/join/anchor.h"

namespace numtrace {

// One call of a model, with all that follows until the next: its loss, its backward pass, an
// update.
struct ModelCall {
  OpRange ops;  // Places in the window.
  Anchor anchor;
  uint32_t step = 0;
  uint64_t model = 0;        // Equal for calls of one model.
  bool reads_cache = false;  // It reads what an earlier call made of that call's tokens.
};

// Which of a call's tokens each row of a tensor belongs to.
struct TokenMap {
  std::vector<uint32_t> tokens;  // Each entry stands for as many consecutive rows.
  bool is_broadcast = false;     // Its rows serve every sequence of the batch.
};

// What the data flow says of one value.
struct Descent {
  std::shared_ptr<const TokenMap> map;  // Null where it is not known.
  Index first_call = kNone;             // The earliest of the stretch whose tokens it is made from.
  Index last_call = 0;
  bool is_derived = false;      // It is made from the tokens,
  bool has_token_axis = false;  // and has not been summed over them.
  // Its columns are tokens too, as in attention scores, so a row depends on the padding.
  bool has_token_columns = false;
  // It is a table of rotary positions, or has been turned by one. Attention undoes any turn that a
  // whole sequence shares, so this too depends on the padding.
  bool is_rotary = false;
};

// A tensor, token by token.
struct TokenRows {
  std::vector<RowSignature> tokens;  // A token's rows are added up; kAbsentRow if it has none.
  uint64_t features = 0;             // Numbers for each token.
};

// The operators of one process in one round, with its calls and what is known of their tokens.
class Stretch {
 public:
  Stretch(const Vocabulary& words, size_t process, Window window);
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;

  const size_t process;
  const Window window;
  const WindowView view;
  std::vector<ModelCall> calls;
  std::vector<Descent> descents;  // Of each value.

  // Nothing where its map or its rows are missing.
  [[nodiscard]] std::optional<TokenRows> token_rows(Index value, const ModelCall& call) const;

 private:
  std::unordered_map<uint32_t, std::vector<RowSignature>> rows_;  // By their place in the file.
};

}  // namespace numtrace
