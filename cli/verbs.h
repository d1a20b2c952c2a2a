#pragma once

#include "cli/verb.h"

namespace numtrace {

// Each is in the file of its name, and has a row in the table in main.cpp.
Verb env_verb();

}  // namespace numtrace
