#include "store/merge.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "cli/summary.h"
#include "cli/traces.h"
#include "cli/verbs.h"
#include "collector/pending.h"

namespace numtrace {
namespace {

int run_merge(const Arguments& arguments) {
  const auto output = arguments.value("out");
  if (!output) throw std::invalid_argument("merge needs -o FILE");
  std::vector<std::filesystem::path> files;
  for (const std::string& name : arguments.operands) {
    std::ranges::move(collect_and_locate(name), std::back_inserter(files));
  }
  refuse_outdated(arguments.operands);
  announce_trace(merge_traces(files, *output, arguments.has("force")));
  return 0;
}

}  // namespace

Verb merge_verb() {
  return {.name = "merge",
          .summary = "Make one trace of the files that a job's nodes or ranks wrote",
          .operands = "-o FILE PART...",
          .example = "numtrace merge -o whole.h5 run.node*.h5",
          .flags = {{"out", "FILE", "the trace to write", 'o'},
                    {"force", "", "replace the trace if it exists"}},
          .min_operands = 1,
          .max_operands = SIZE_MAX,
          .run = run_merge};
}

}  // namespace numtrace
