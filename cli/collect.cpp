#include "collector/collect.h"

#include <filesystem>
#include <stdexcept>

#include "cli/summary.h"
#include "cli/verbs.h"
#include "trace/spool/folder.h"

namespace numtrace {
namespace {

int run_collect(const Arguments& arguments) {
  for (const auto& operand : arguments.operands) {
    const auto folder = std::filesystem::weakly_canonical(std::filesystem::absolute(operand));
    if (!is_spool_folder(folder)) throw std::runtime_error(operand + ": not a spool folder");
    if (arguments.has("detach")) {
      collect_in_background(folder);
    } else if (const auto run = finish_collecting(folder)) {
      announce_trace(*run);
    }
  }
  return 0;
}

}  // namespace

Verb collect_verb() {
  return {.name = "collect",
          .summary = "Turn spools that a killed run left behind into its trace",
          .operands = "FOLDER...",
          .example = "numtrace collect run.h5.*.spool",
          .flags = {{"detach", "", "return at once, and collect when the run has ended"}},
          .min_operands = 1,
          .max_operands = SIZE_MAX,
          .run = run_collect};
}

}  // namespace numtrace
