#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/injection.h"

namespace numtrace::doctor {

struct Probe {
  int status = 0;      // As a shell has it: 128 plus the signal that killed it.
  std::string output;  // Standard output and error together.

  // The rest of the first line that holds `marker`; empty if none does.
  [[nodiscard]] std::string after(std::string_view marker) const;
  // The line that best says why it failed.
  [[nodiscard]] std::string cause() const;
};

// Both run in a child process, so that a broken driver or interpreter can crash or hang.
// The child records nothing unless `variables` say so; an empty one is unset.
Probe probe(const std::function<int()>& work, const Variables& variables = {});
Probe probe_command(const std::vector<std::string>& command, const Variables& variables = {});

// As a shell would look it up; empty if it is not there.
std::string find_program(const std::string& name, const std::string& search_path);

}  // namespace numtrace::doctor
