#pragma once

#include "analyzer/align/node_matches.h"

namespace numtrace {

NodeMatches match_nodes(const Graphs& graphs);

}  // namespace numtrace
