#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstring>

namespace numtrace {

template <typename Pointer>
bool find_symbol(void* library, const char* name, Pointer& pointer) {
  pointer = reinterpret_cast<Pointer>(dlsym(library, name));
  return pointer != nullptr;
}

// A field of another library's object, for which there is no header.
template <typename Field>
Field field_at(const void* object, size_t offset) {
  Field field;
  std::memcpy(&field, static_cast<const std::byte*>(object) + offset, sizeof(Field));
  return field;
}

}  // namespace numtrace
