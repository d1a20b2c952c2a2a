#pragma once

#include <cstdint>

#include "analyzer/load/graph.h"

namespace numtrace {

// The batch size that a process was recorded with, or 0.
uint32_t stated_samples(const Process& process);

// For runs with different batch sizes: gives each batched value the fingerprint of only the
// samples that both runs have, and sets aside whatever mixes the samples of a batch.
void keep_common_samples(const Both<const Vocabulary*>& words, Both<Window>& windows);

}  // namespace numtrace
