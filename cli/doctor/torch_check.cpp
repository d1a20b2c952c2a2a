#include <fmt/core.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/probe.h"
#include "cli/traces.h"

namespace numtrace::doctor {
namespace {

constexpr const char* kSmallProgram =
    "import torch; (torch.ones(64, device='cuda' if torch.cuda.is_available() else 'cpu') + "
    "1).cpu()";

// Empty if all of it was recorded.
std::string why_incomplete(const Run& run) {
  if (!run.why_empty.empty()) return run.why_empty;
  for (const Process& process : run.processes) {
    for (const Gap& gap : process.gaps) {
      if (hides_values(gap.kind)) return process.strings[gap.reason];
    }
    if (process.lost_value_count > 0) return "some of its tensors could not be read";
  }
  return {};
}

}  // namespace

Diagnosis check_torch(const std::string& python, const std::filesystem::path& scratch) {
  if (python.empty()) return {Health::skipped, "there is no Python on PATH; --python names one"};
  const std::string trace = scratch / "self-check.h5";
  const Probe recorded = probe_command({std::filesystem::canonical("/proc/self/exe"), "record",
                                        "-o", trace, "--", python, "-c", kSmallProgram});
  if (recorded.status != 0 || !std::filesystem::exists(trace)) {
    const Probe untraced = probe_command({python, "-c", kSmallProgram});
    if (untraced.status != 0) {
      return {Health::failed, python + " cannot run torch: " + untraced.cause(),
              "name your job's interpreter with --python, or install torch for this one"};
    }
    return {Health::failed, "torch runs, but not under numtrace: " + recorded.cause(),
            "reinstall numtrace; if that does not help, report this output as a bug"};
  }
  const auto source = collect_and_open(trace);
  const Run& run = source->run();
  if (const std::string reason = why_incomplete(run); !reason.empty()) {
    return {Health::failed, reason,
            "use torch 2.6 or later on CPython 3.10 or later, and the newest numtrace"};
  }
  Manifest manifest = run.processes.at(0).manifest;
  return {Health::ok, fmt::format("torch {} on Python {} passes the self-check", manifest["torch"],
                                  manifest["python"])};
}

}  // namespace numtrace::doctor
