#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "inject/recorder/hash.h"
#include "inject/recorder/layout.h"
#include "trace/spool/writer.h"

namespace numtrace {

// Writes each distinct string, scope, origin and layout to the spool once.
class Tables {
 public:
  explicit Tables(SpoolWriter& spool);

  StringId intern(std::string_view text);
  // For texts that keep changing in a long run, such as arguments. To bound memory they are
  // forgotten now and then, so one text may get several rows. `text` cannot look them up.
  StringId intern_passing(std::string_view text);
  ScopeId intern(const Scope& scope);
  OriginId intern(const Origin& origin);
  std::shared_ptr<const TensorLayout> intern(const Layout& layout, std::span<const int64_t> sizes,
                                             std::span<const int64_t> strides);

  [[nodiscard]] std::string_view text(StringId id) const;
  [[nodiscard]] const Scope& scope(ScopeId id) const { return scope_rows_.at(id); }

 private:
  using Strings = std::unordered_map<std::string, StringId, TextHash, std::equal_to<>>;

  SpoolWriter& spool_;
  Strings strings_;
  Strings passing_strings_;
  std::unordered_map<StringId, std::string_view> texts_;
  std::vector<Scope> scope_rows_;
  // Keyed by 64-bit hashes of the rows.
  std::unordered_map<uint64_t, ScopeId> scopes_;
  std::unordered_map<uint64_t, OriginId> origins_;
  std::unordered_map<uint64_t, std::shared_ptr<const TensorLayout>> layouts_;
};

}  // namespace numtrace
