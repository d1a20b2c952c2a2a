#include "inject/run/manifest.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>
#include <string>

#include "trace/options.h"
#include "trace/recorded_variables.h"
#include "util/file.h"
#include "util/redact.h"
#include "util/text.h"

namespace numtrace {
namespace {

std::string processor_model() {
  const std::string text = try_read_file("/proc/cpuinfo").value_or("");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

void write_variable(SpoolWriter& spool, const std::string& key, const std::string& name) {
  const std::string value = environment_variable(name.c_str());
  if (!value.empty()) spool.add_manifest(key, redact_text(value));
}

}  // namespace

void write_process_manifest(SpoolWriter& spool, const Placement& placement) {
  spool.add_manifest(kRankKey, std::to_string(placement.rank));
  spool.add_manifest(kWorldSizeKey, std::to_string(placement.world_size));
  spool.add_manifest(kAttemptKey, std::to_string(placement.attempt));
  if (placement.node_count > 1) {
    spool.add_manifest(kNodeKey, std::to_string(placement.node));
    spool.add_manifest(kNodeCountKey, std::to_string(placement.node_count));
  }
  if (placement.has_remote_ranks) spool.add_manifest(kRemoteRanksKey, "1");
  spool.add_manifest(kWorkerKey, describe_elastic_worker());
  spool.add_manifest("cpu", processor_model());
  spool.add_manifest("glibc", gnu_get_libc_version());
  for (const auto name : kRecordedVariables) {
    write_variable(spool, "env." + std::string(name), std::string(name));
  }
  for (const OptionSpec& spec : record_option_specs()) {
    write_option(spool, spec.name, environment_variable(spec.variable().c_str()));
  }
}

void write_option(SpoolWriter& spool, std::string_view name, const std::string& value) {
  if (name == "out" || name == "force" || name == "spool-folder" || value.empty()) return;
  spool.add_manifest("option." + std::string(name), redact_text(value));
}

}  // namespace numtrace
