#pragma once

#include <set>
#include <string>

namespace numtrace::api {

// The path of the executable or shared library that is mapped at this address; empty if none is.
std::string binary_holding(const void* address);

// The flags that steer code generation, once for each way in which a part of this ELF file was
// compiled. Compilers leave them there under -frecord-gcc-switches, and GCC under -g as well.
std::set<std::string> recorded_compiler_flags(const std::string& binary);

}  // namespace numtrace::api
