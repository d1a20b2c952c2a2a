#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "trace/dtype.h"

namespace numtrace::cuda {

// What a kernel's signature says of one parameter.
struct ParameterType {
  std::optional<DType> element;  // If it points to numbers of a known type.
  bool read_only = false;
  bool number = false;  // So certainly not an address, whatever its value.
};

// From a demangled name such as "void scale<float>(float*, float const*, int)". A kernel declared
// extern "C" has no signature, and gives no parameters.
std::vector<ParameterType> parameter_types(std::string_view kernel);

}  // namespace numtrace::cuda
