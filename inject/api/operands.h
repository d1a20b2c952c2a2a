#pragma once

#include <span>

#include "inject/api/numtrace.h"
#include "inject/recorder/recorder.h"

namespace numtrace::api {

// Sets the event's tensors, arguments, device and stream. `stream` is null for a host kernel.
// Throws std::invalid_argument for a tensor that cannot be as described.
void add_operands(Recorder& recorder, std::span<const numtrace_operand_v1> operands,
                  void* const* stream, OpEvent& event);

}  // namespace numtrace::api
