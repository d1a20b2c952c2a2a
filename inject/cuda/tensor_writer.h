#pragma once

#include <cstddef>
#include <span>

#include "inject/cuda/driver.h"
#include "inject/recorder/event.h"

namespace numtrace::cuda {

// Gives a tensor new elements, in row-major order, and waits for the stream. Only the reruns of
// `prove` do so. Throws DeviceError.
void write_tensor(const Operand& tensor, CUstream stream, std::span<const std::byte> elements);

}  // namespace numtrace::cuda
