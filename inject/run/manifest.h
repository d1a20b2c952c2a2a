#pragma once

#include "inject/run/launch.h"
#include "trace/spool/writer.h"

namespace numtrace {

// The facts that need no framework: place in the job, machine, and allow-listed variables.
void write_process_manifest(SpoolWriter& spool, const Placement& placement);

// Notes a recording option in the manifest, unless it only says where the trace goes.
void write_option(SpoolWriter& spool, std::string_view name, const std::string& value);

}  // namespace numtrace
