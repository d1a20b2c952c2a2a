#pragma once

#include "cli/verb.h"

namespace numtrace {

// Each is in the file of its name, and has a row in the table in main.cpp.
Verb collect_verb();
Verb diff_verb();
Verb prove_verb();
Verb doctor_verb();
Verb env_verb();
Verb merge_verb();
Verb record_verb();
Verb show_verb();

}  // namespace numtrace
