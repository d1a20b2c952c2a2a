#pragma once

// How the code around a mark was compiled, and in which floating-point mode it runs.

#include <string>

#include "inject/api/numtrace.h"
#include "inject/recorder/recorder.h"

namespace numtrace::api {

// Adds to the manifest whatever is new about this site or the calling thread's mode.
void note_build(Recorder& recorder, const numtrace_site_v1& site);

// For Operator::settings.
std::string settings_at(const numtrace_site_v1& site);

}  // namespace numtrace::api
