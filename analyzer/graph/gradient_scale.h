#pragma once

#include "analyzer/graph/graph.h"

namespace numtrace {

// Loss scaling and averaging over ranks make one run's gradients a multiple of the other's for a
// while. Where such a factor is taken out again before anything else uses them, this takes it out
// of the graph from the start. Returns the first round's factor, B's over A's, or 1.
double remove_gradient_scale(const Both<Graph*>& graphs);

}  // namespace numtrace
