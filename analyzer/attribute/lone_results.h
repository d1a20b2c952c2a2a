#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "analyzer/attribute/setting.h"
#include "analyzer/attribute/unpaired.h"
#include "analyzer/result.h"

namespace numtrace {

// A result that no check covers: only one run has it, or it could not be read.
struct LoneResult {
  size_t side = 0;
  Finding finding;
  bool is_unread = false;
  std::string reason;  // The recorder's, for not reading it.
  // Both runs end with an update of parameters that they hold in other pieces, as under sharding,
  // and the same code was confirmed by the step after each earlier update.
  bool is_last_update = false;
};

class LoneResults {
 public:
  LoneResults(const Setting& setting, const Both<UnpairedWork>& unpaired)
      : setting_(setting), unpaired_(unpaired) {}

  void add_window(const Checks& checks);
  // Visits each in order, but for those whose very bits the other run has left over too.
  void finish(const std::function<void(const LoneResult&)>& visit) const;

 private:
  enum class Kind : uint8_t { other, update, kernel_buffer, unused_by_model };
  struct Occurrence {
    uint64_t hash = 0;
    uint64_t likeness = 0;  // Equal for results of one size, module and step.
    Index description = kNone;
    uint32_t step = 0;
    // The work that it is a copy of, or for an update the first by the same code.
    Index token = kNone;
    Kind kind = Kind::other;
  };

  void note_update(const Checks& checks, size_t side, const Node& node);
  Index description_for(const Checks& checks, size_t side, Index index);
  [[nodiscard]] bool matters(const Checks& checks, size_t side, Index index) const;
  void add(const Checks& checks, size_t side, Index index);

  const Setting& setting_;
  const Both<UnpairedWork>& unpaired_;
  Both<std::deque<Occurrence>> occurrences_;
  Both<std::unordered_map<uint64_t, Index>> description_of_site_;
  std::vector<LoneResult> descriptions_;
  Both<std::unordered_map<uint64_t, Index>> first_updates_;  // Their tokens, by site.
  Both<uint32_t> last_lone_update_{kNone, kNone};            // Its step.
  Both<bool> is_compiled_{};
};

}  // namespace numtrace
