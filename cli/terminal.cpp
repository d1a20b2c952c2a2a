#include "cli/terminal.h"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "util/quoting.h"
#include "util/text.h"

namespace numtrace {

void notify(std::string_view message) {
  std::fputs(("numtrace: " + printable(message) + "\n").c_str(), stderr);
}

bool wants_colour() {
  return isatty(STDOUT_FILENO) != 0 && environment_variable("NO_COLOR").empty() &&
         environment_variable("TERM") != "dumb";
}

}  // namespace numtrace
