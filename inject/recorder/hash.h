#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace numtrace {

template <typename... Words>
uint64_t hash_words(Words... words) {
  const uint64_t all[] = {static_cast<uint64_t>(words)...};
  return XXH3_64bits(all, sizeof all);
}

inline uint64_t hash_chars(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

// Lets a map keyed by strings be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return hash_chars(text); }
};

}  // namespace numtrace
