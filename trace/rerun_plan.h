#pragma once

// What `numtrace prove` asks of a rerun: tensors to save, and tensors to overwrite. The file is
// the new elements, then the actions, then their count. It lasts for one rerun, so its layout may
// change freely.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "trace/records.h"

namespace numtrace {

// Names the plan's file.
inline constexpr const char* kPlanVariable = "NUMTRACE_PLAN";
// A file that exists only for programs that `prove` keeps from changing the user's files.
inline constexpr const char* kSandboxMarker = "/.numtrace-rerun";

// Identifies a value in every rerun of its command.
struct ValueAddress {
  uint64_t op = 0;  // Operator::address
  uint32_t rank = 0;
  uint32_t position = 0;  // Among the operator's inputs, or among its outputs.
  Role role = Role::input;

  auto operator<=>(const ValueAddress&) const = default;
};

enum class Action : uint8_t {
  save,
  replace,                // The trace shows the new elements.
  replace_once_recorded,  // The trace shows the old ones.
};

struct PlannedAction {
  ValueAddress value;
  uint64_t offset = 0;  // Of the new elements in the file, in row-major order.
  uint64_t bytes = 0;
  DType dtype = DType::bytes;
  Action action = Action::save;
};

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

// Its methods throw std::system_error.
class PlanWriter {
 public:
  explicit PlanWriter(std::string path);

  // Returns their offset.
  uint64_t add_elements(std::span<const std::byte> elements);
  void add(const PlannedAction& planned) { actions_.push_back(planned); }
  void finish();

 private:
  std::string path_;
  File file_;
  uint64_t size_ = 0;
  std::vector<PlannedAction> actions_;
};

// Its methods throw std::runtime_error, and may be called from any thread.
class RerunPlan {
 public:
  explicit RerunPlan(const std::string& path);

  // Null if there is none.
  [[nodiscard]] const PlannedAction* find(const ValueAddress& value, Action action) const;
  [[nodiscard]] std::vector<std::byte> elements(const PlannedAction& planned) const;

 private:
  void read(std::span<std::byte> into, uint64_t offset) const;

  File file_;
  std::vector<PlannedAction> actions_;  // By value and action.
};

}  // namespace numtrace
