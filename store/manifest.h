#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/trace_file.h"
#include "util/text.h"

namespace numtrace {

// Empty if there is no such key.
inline std::string manifest_text(const Manifest& manifest, std::string_view key) {
  const auto found = manifest.find(std::string(key));
  return found == manifest.end() ? "" : found->second;
}

// 0 if there is no such key.
inline uint32_t manifest_number(const Manifest& manifest, std::string_view key) {
  return static_cast<uint32_t>(parse_unsigned(manifest_text(manifest, key)).value_or(0));
}

}  // namespace numtrace
