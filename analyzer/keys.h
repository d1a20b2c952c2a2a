#pragma once

// Hashes by which things are looked up in the other run.

#include <cstdint>
#include <functional>
#include <string_view>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

constexpr uint64_t combine_keys(uint64_t seed, uint64_t next) {
  const uint64_t mixed = (seed ^ (seed >> 29U)) * 0x9E3779B97F4A7C15ULL + next;
  return (mixed ^ (mixed >> 32U)) * 0xD6E8FEB86659FD93ULL + 1;
}

inline uint64_t text_key(std::string_view text) { return std::hash<std::string_view>{}(text); }

// Usually equal for tensors that differ by rounding, and seldom for unrelated ones.
uint64_t similarity_key(const Fingerprint& fingerprint, DType dtype);

}  // namespace numtrace
