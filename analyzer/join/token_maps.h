#pragma once

#include "analyzer/join/stretch.h"

namespace numtrace {

// Finds a stretch's calls, and follows their tokens through every operator and view.
void follow_tokens(Stretch& stretch);

}  // namespace numtrace
