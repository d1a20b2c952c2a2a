#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/judge/check.h"
#include "trace/rerun_plan.h"

namespace numtrace {

// A recorded tensor, described so that a rerun can find it again.
struct Endpoint {
  ValueAddress address;
  uint64_t hash = 0;
  uint64_t bytes = 0;
  DType dtype = DType::bytes;
};

// One of A's tensors, to be put in the place of one of B's.
struct Transfer {
  Endpoint from;
  Endpoint to;
  Action action = Action::replace;
};

ValueAddress address_of(const Window& window, uint32_t rank, Index tensor);
ValueAddress address_of(const Graph& graph, Index tensor);
// The tensor must have been read.
Endpoint endpoint_of(const Graph& graph, Index tensor);

// Nothing unless one of A's tensors can rightly stand in for this one of B's. `detours` are those
// of the comparison's Result.
std::optional<Transfer> transfer_into(const Checks& checks, Index tensor,
                                      std::span<const uint64_t> detours);

}  // namespace numtrace
