#pragma once

#include <vector>

#include "analyzer/both.h"
#include "analyzer/graph/vocabulary.h"

namespace numtrace {

// For format 1 traces with different batch sizes: gives each batched value the fingerprint of only
// the samples that both runs have, and sets aside whatever mixes the samples of a batch.
class CommonSamples {
 public:
  void narrow(const Both<Vocabulary>& words, Both<Window>& windows);

 private:
  Both<std::vector<bool>> mixed_;  // By value.
};

}  // namespace numtrace
