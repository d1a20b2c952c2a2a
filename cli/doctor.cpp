#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "cli/doctor/checks.h"
#include "cli/doctor/probe.h"
#include "cli/verbs.h"
#include "trace/options.h"
#include "util/quoting.h"
#include "util/text.h"

namespace numtrace {
namespace {

using doctor::Diagnosis;
using doctor::Health;

constexpr uint64_t kUsualDiskSpace = uint64_t{1} << 30U;

class ScratchFolder {
 public:
  ScratchFolder() {
    for (const std::string& parent :
         {environment_variable("TMPDIR"), std::string("/tmp"), std::string(".")}) {
      path = parent + "/numtrace-doctor-XXXXXX";
      if (!parent.empty() && mkdtemp(path.data()) != nullptr) return;
    }
    throw std::runtime_error(
        "cannot make a temporary folder; set TMPDIR to one that you can write");
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path;
};

// Empty if none is asked for and none is found.
std::string choose_python(const Arguments& arguments) {
  const std::string search_path = environment_variable("PATH");
  if (const auto given = arguments.value("python")) {
    if (!doctor::find_program(*given, search_path).empty()) return *given;
    throw std::invalid_argument("--python: " + *given + " is not a program that can be run");
  }
  for (const char* name : {"python", "python3"}) {
    if (!doctor::find_program(name, search_path).empty()) return name;
  }
  return {};
}

Diagnosis check_output_of(const RecordOptions& options) {
  const auto output = std::filesystem::absolute(options.out.empty() ? "." : options.out);
  std::error_code unreachable;
  const bool is_folder = std::filesystem::is_directory(output, unreachable);
  return doctor::check_output_folder(
      (is_folder ? output : output.parent_path()).lexically_normal(),
      options.max_size == UINT64_MAX ? kUsualDiskSpace : options.max_size);
}

int run_doctor(const Arguments& arguments) {
  for (const auto& [name, value] : option_variables(arguments))
    setenv(name.c_str(), value.c_str(), 1);
  const RecordOptions options = options_from_environment();
  const std::string python = choose_python(arguments);
  const ScratchFolder scratch;

  bool failed = false;
  const auto report = [&](const char* name, const Diagnosis& diagnosis) {
    constexpr std::array kLabels{"ok", "skipped", "FAILED"};
    fmt::print("{:<9}{:<10}{}\n", kLabels.at(static_cast<size_t>(diagnosis.health)), name,
               printable(diagnosis.detail));
    if (!diagnosis.fix.empty()) fmt::print("{:19}fix: {}\n", "", printable(diagnosis.fix));
    failed |= diagnosis.health == Health::failed;
    return diagnosis.health == Health::ok;
  };
  const bool has_library = report("library", doctor::check_library());
  const bool has_driver = report("driver", doctor::check_driver());
  const Diagnosis without{Health::skipped,
                          has_library ? "it needs the driver" : "it needs the library"};
  const bool can_subscribe = has_library && has_driver;
  const std::string complaint = can_subscribe ? doctor::try_subscribing(python) : "";
  report("CUPTI", can_subscribe ? doctor::check_cupti(complaint) : without);
  report("profiler", doctor::check_rival_profiler(complaint));
  report("torch", has_library ? doctor::check_torch(python, scratch.path) : without);
  report("compiler", doctor::check_compiler(python, scratch.path));
  report("ldconfig", doctor::check_ldconfig());
  report("output", check_output_of(options));
  return failed ? 1 : 0;
}

}  // namespace

Verb doctor_verb() {
  return {
      .name = "doctor",
      .summary = "Check what tracing and torch.compile need, and say how to fix what is missing",
      .example = "srun numtrace doctor --python .venv/bin/python -o /scratch/run.h5",
      .flags = {{"python", "PATH", "the job's interpreter; by default the one on PATH"},
                {"out", "FILE", "the trace that is to be written, or its folder", 'o'},
                {"max-size", "SIZE", "the room that it needs; by default 1G"}},
      .run = run_doctor};
}

}  // namespace numtrace
