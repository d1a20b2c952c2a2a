#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analyzer/load/operator_table.h"
#include "collector/trace_file.h"

namespace numtrace {

// One member of a JSON object: an operator's argument, a setting or a detail.
struct Field {
  std::string text;             // A string without its quotes; anything else as JSON.
  std::vector<double> numbers;  // Where it is a number or a list of numbers.
  std::map<std::string, std::vector<std::string>>
      lists;                // Where it is an object of lists of names.
  bool fractional = false;  // A floating-point number rather than a size or a dimension.
};
using Fields = std::map<std::string, Field, std::less<>>;

struct OperatorName {
  uint64_t key = 0;  // Of the canonical name.
  Family family = Family::unknown;
  bool per_tensor = false;
};

// What one process's strings mean. Keys are hashes, so they can be compared between runs.
class Vocabulary {
 public:
  explicit Vocabulary(const Process& process);

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const std::string& text(StringId id) const { return process_.strings[id]; }
  [[nodiscard]] uint64_t key(StringId id) const { return keys_[id]; }
  // Ignores the folder, which differs between installations.
  [[nodiscard]] uint64_t line_key(ScopeId scope) const { return line_keys_[scope]; }
  [[nodiscard]] uint64_t module_key(ScopeId scope) const {
    return key(process_.scopes[scope].module);
  }
  // "run.py:21", or nothing.
  [[nodiscard]] std::string source(ScopeId scope) const;
  const OperatorName& operator_name(StringId id) const;
  const Fields& fields(StringId id) const;
  // Bounds the cache on long runs, whose arguments change with every step.
  void forget_fields() { fields_.clear(); }

 private:
  const Process& process_;
  std::vector<uint64_t> keys_;
  std::vector<uint64_t> line_keys_;
  mutable std::vector<std::optional<OperatorName>> names_;
  mutable std::unordered_map<StringId, Fields> fields_;
};

constexpr uint64_t combine_keys(uint64_t seed, uint64_t next) {
  const uint64_t mixed = (seed ^ (seed >> 29U)) * 0x9E3779B97F4A7C15ULL + next;
  return (mixed ^ (mixed >> 32U)) * 0xD6E8FEB86659FD93ULL + 1;
}

}  // namespace numtrace
