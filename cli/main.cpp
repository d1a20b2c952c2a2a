#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/terminal.h"
#include "cli/verbs.h"
#include "store/hdf5/crash_report.h"

namespace numtrace {
namespace {

std::vector<Verb> all_verbs() {
  return {
      record_verb(), diff_verb(), prove_verb(), show_verb(),
      doctor_verb(), env_verb(),  merge_verb(), collect_verb(),
  };
}

void print_overview(FILE* stream) {
  fmt::print(stream,
             "Two runs give different numbers: numtrace finds the kernel that is to blame.\n\n"
             "Usage: numtrace VERB [options]\n\n");
  for (const Verb& verb : all_verbs()) fmt::print(stream, "  {:<10}{}\n", verb.name, verb.summary);
  fmt::print(stream, "\n`numtrace VERB --help` shows a verb's options and an example.\n");
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_overview(stderr);
    return kExitError;
  }
  if (words[0] == "--help" || words[0] == "-h") {
    print_overview(stdout);
    return 0;
  }
  if (words[0] == "--version") {
    fmt::print("numtrace {}\n", NUMTRACE_VERSION);
    return 0;
  }
  const auto verbs = all_verbs();
  const auto verb = std::ranges::find(verbs, words[0], &Verb::name);
  if (verb == verbs.end()) {
    throw std::invalid_argument("unknown verb '" + words[0] + "'; `numtrace --help` lists them");
  }
  const Arguments arguments = parse_arguments(*verb, {words.begin() + 1, words.end()});
  if (!arguments.has("help")) return verb->run(arguments);
  fmt::print("{}", help_text(*verb));
  return 0;
}

}  // namespace
}  // namespace numtrace

int main(int argc, char** argv) {
  numtrace::hdf5::report_crashes(numtrace::kExitError);
  try {
    const int status = numtrace::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    numtrace::notify("out of memory");
  } catch (const std::exception& error) {
    numtrace::notify(error.what());
  }
  return numtrace::kExitError;
}
