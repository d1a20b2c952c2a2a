#pragma once

#include "inject/api/numtrace.h"

namespace numtrace::api {

// What the macros of numtrace.h call.
const numtrace_api_v1& functions_v1();

}  // namespace numtrace::api
