#pragma once

#include <cstddef>
#include <span>

#include "trace/records.h"

namespace numtrace {

// Turns elements as they lie in memory into the values that a conjugate or negative view gives
// them. It is its own inverse.
void apply_view_flags(const Layout& layout, std::span<std::byte> elements);

}  // namespace numtrace
