#pragma once

#include <string_view>

namespace numtrace {

// One line on standard error, after "numtrace: ", with control characters made harmless.
void notify(std::string_view message);

// Whether standard output is a terminal that wants colour.
bool wants_colour();

}  // namespace numtrace
