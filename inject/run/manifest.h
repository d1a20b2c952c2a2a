#pragma once

#include "inject/run/launch.h"
#include "trace/spool/writer.h"

namespace numtrace {

// The facts that need no framework: place in the job, machine, and allow-listed variables.
void write_process_manifest(SpoolWriter& spool, const Placement& placement);

}  // namespace numtrace
