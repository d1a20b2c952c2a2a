#pragma once

// What surrounds every call of the stand-in driver: CUPTI's callbacks, and the rules about them.

#include <cupti.h>

#include <functional>

#include "tests/cuda/stand_in/machine.h"

namespace stand_in {

enum class Needs : uint8_t {
  nothing,  // No context, as with a query. It is allowed in a callback.
  context,
};

CUresult traced(CUpti_CallbackId id, const void* parameters, Needs needs, const void* caller,
                const std::function<CUresult(Machine&)>& body, const char* symbol = nullptr);

// Set by the stand-in CUPTI.
using Hook = void (*)(CUpti_CallbackDomain, CUpti_CallbackId, const void*);
void set_hook(Hook hook);

void announce_context_end();

}  // namespace stand_in

// The body of a driver function: STAND_IN_CALL(name, needs, (arguments), statements).
#define STAND_IN_BRACED(...) \
  { __VA_ARGS__ }
#define STAND_IN_CALL(name, needs, arguments, ...)                                             \
  const name##_params parameters STAND_IN_BRACED arguments;                                    \
  return stand_in::traced(CUPTI_DRIVER_TRACE_CBID_##name, &parameters, stand_in::Needs::needs, \
                          __builtin_return_address(0),                                         \
                          [&]([[maybe_unused]] stand_in::Machine& machine) {                   \
                            __VA_ARGS__;                                                       \
                            return CUDA_SUCCESS;                                               \
                          })
