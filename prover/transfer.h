#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/judge/check.h"
#include "trace/rerun_plan.h"

namespace numtrace {

// A recorded tensor, described so that a rerun can find it again.
struct TensorRef {
  ValueAddress address;
  uint64_t hash = 0;
  uint64_t bytes = 0;
  DType dtype = DType::bytes;
};

// One of A's tensors, to be put in the place of one of B's.
struct Transfer {
  TensorRef from;
  TensorRef to;
  Action action = Action::replace;
};

ValueAddress address_of(const Window& window, uint32_t rank, Index tensor);
ValueAddress address_of(const Graph& graph, Index tensor);
// The tensor must have been read.
TensorRef tensor_ref(const Graph& graph, Index tensor);

// The transfer that replaces this tensor of B's. Nothing if A has no counterpart of the same size,
// or if the tensor is at one of the comparison's `detours` (see Result).
std::optional<Transfer> transfer_into(const Checks& checks, Index tensor,
                                      std::span<const uint64_t> detours);

}  // namespace numtrace
