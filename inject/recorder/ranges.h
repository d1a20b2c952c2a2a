#pragma once

// The named ranges that a program opens through NVTX. They belong to the thread that opens them.

#include <cstdint>
#include <string>

namespace numtrace {

// Each domain has its own stack. Both return the range's depth in it, or -1 if there is none.
int push_range(const void* domain, std::string name);
int pop_range(const void* domain);

// These need not nest, and any thread may end one.
uint64_t start_range(std::string name);
void end_range(uint64_t id);

// This thread's, outermost first, joined by '/'.
std::string open_ranges();

// A copy that is never freed, and the same for equal names.
const char* lasting_name(const std::string& name);

}  // namespace numtrace
