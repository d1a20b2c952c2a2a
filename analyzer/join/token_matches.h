#pragma once

#include <vector>

#include "analyzer/join/tokens.h"

namespace numtrace {

// One token of each run: the same word, after the same words.
struct TokenMatch {
  Both<Index> tokens;
  uint32_t sequence = 0;  // Numbered in the order in which run A meets them.
  uint32_t position = 0;  // Padding does not count.
};

struct TokenMatches {
  // A run that computes a token several times has a match for each. In the order of A's tokens.
  std::vector<TokenMatch> all;
  uint32_t sequences = 0;
  // Where a sequence goes on with another word in each run; `tokens` are those two.
  std::vector<TokenMatch> partings;
};

// Only the words decide, and never what the model makes of them, since a wrong result is close to
// nothing. Where they leave a choice, the nearest result wins.
TokenMatches match_tokens(const Both<Tokens>& tokens);

}  // namespace numtrace
