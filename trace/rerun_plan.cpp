#include "trace/rerun_plan.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace numtrace {
namespace {

std::pair<ValueAddress, Action> sort_key(const PlannedAction& planned) {
  return {planned.value, planned.action};
}

void check_plan_file(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

}  // namespace

PlanWriter::PlanWriter(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe"), std::fclose) {
  check_plan_file(file_ != nullptr, path_);
}

uint64_t PlanWriter::add_elements(std::span<const std::byte> elements) {
  check_plan_file(
      elements.empty() || std::fwrite(elements.data(), elements.size(), 1, file_.get()) == 1,
      path_);
  return std::exchange(size_, size_ + elements.size());
}

void PlanWriter::finish() {
  std::ranges::sort(actions_, {}, sort_key);
  const uint64_t count = actions_.size();
  add_elements(std::as_bytes(std::span(actions_)));
  add_elements(std::as_bytes(std::span(&count, 1)));
  check_plan_file(std::fflush(file_.get()) == 0, path_);
}

RerunPlan::RerunPlan(const std::string& path)
    : file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  check_plan_file(file_ != nullptr, path);
  uint64_t count = 0;
  const uint64_t end = std::filesystem::file_size(path) - sizeof count;
  read(std::as_writable_bytes(std::span(&count, 1)), end);
  if (count > end / sizeof(PlannedAction))
    throw std::runtime_error(path + " is no plan of a rerun");
  actions_.resize(count);
  read(std::as_writable_bytes(std::span(actions_)), end - count * sizeof(PlannedAction));
}

const PlannedAction* RerunPlan::find(const ValueAddress& value, Action action) const {
  const std::pair key(value, action);
  const auto found = std::ranges::lower_bound(actions_, key, {}, sort_key);
  return found != actions_.end() && sort_key(*found) == key ? &*found : nullptr;
}

std::vector<std::byte> RerunPlan::elements(const PlannedAction& planned) const {
  std::vector<std::byte> bytes(planned.bytes);
  read(bytes, planned.offset);
  return bytes;
}

void RerunPlan::read(std::span<std::byte> into, uint64_t offset) const {
  while (!into.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(fileno(file_.get()), into.data(), into.size(), static_cast<off_t>(offset)));
    if (count <= 0) throw std::runtime_error("the plan of this rerun cannot be read");
    into = into.subspan(count);
    offset += count;
  }
}

}  // namespace numtrace
