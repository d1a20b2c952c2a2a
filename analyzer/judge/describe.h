#pragma once

// From graphs to the plain text and numbers of a Result.

#include <string>
#include <vector>

#include "analyzer/judge/region.h"
#include "analyzer/result.h"

namespace numtrace {

// Where an output was made, or an input was read.
Place place_of(const Graph& graph, Index tensor);

std::vector<std::string> kernels_of(const Graph& graph, const Operator& op);

// A finding's operators, modules, kernels and place, and what differs between its two sides.
Finding describe_region(const Graphs& graphs, const Alignment& alignment, const Region& region,
                        const Pair& pair, size_t lead);

// An input stands for the output that it was the first to show.
Index shown_tensor(const Graph& graph, Index tensor);

// All of a row that does not depend on the judging.
PairRow describe_pair(const Graphs& graphs, const Pair& pair, size_t lead);

// The first operator that was given data of another size, with its two results.
std::optional<Resize> first_resize(const Graphs& graphs, const Alignment& alignment);

// How the NaN and inf counts differ.
Difference describe_nonfinite(const Fingerprint& a, const Fingerprint& b);

// Which elements of a small exact tensor differ, and how near the choice was.
std::vector<Difference> describe_choice(const Graphs& graphs, const Pair& pair);

void append_new(std::vector<std::string>& list, const std::string& item);

}  // namespace numtrace
