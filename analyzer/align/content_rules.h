#pragma once

// Rules that match nodes by what they compute, in whatever order they ran.

#include "analyzer/align/node_matches.h"

namespace numtrace {

// The same operator with the same bits in and out.
void match_same_bits(const Graphs& graphs, NodeMatches& matches);

// Nodes of racing threads that are reached from like data by the same operators.
void match_racing_threads(const Graphs& graphs, NodeMatches& matches);

}  // namespace numtrace
