#include <fmt/core.h>

#include "cli/injection.h"
#include "cli/verbs.h"
#include "util/quoting.h"

namespace numtrace {
namespace {

int run_env(const Arguments& arguments) {
  Variables variables = option_variables(arguments);
  variables.merge(injection_variables());
  for (const auto& [name, value] : variables) {
    fmt::print("export {}={}\n", name, shell_quote(value));
  }
  return 0;
}

}  // namespace

Verb env_verb() {
  return {.name = "env",
          .summary = "Print the variables to export, for launchers that cannot be wrapped",
          .example = R"sh(eval "$(numtrace env -o run.h5)"; srun python train.py)sh",
          .flags = recording_flags(),
          .run = run_env};
}

}  // namespace numtrace
