#include "collector/ownership.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>

#include "trace/process_identity.h"
#include "trace/text.h"

namespace numtrace {
namespace {

std::string encode_owner(const ProcessIdentity& owner) {
  return std::to_string(owner.machine) + "-" + std::to_string(owner.boot) + "-" +
         std::to_string(owner.start_ticks) + "-" + std::to_string(owner.pid);
}

ProcessIdentity decode_owner(const std::string& text) {
  auto fields = split(text, '-');
  fields.resize(4);
  const auto field = [&](size_t index) { return parse_unsigned(fields[index]).value_or(0); };
  return {field(0), field(1), field(2), static_cast<int64_t>(field(3))};
}

bool is_at_work(const ProcessIdentity& owner, const std::filesystem::path& folder) {
  const Liveness state = liveness(owner);
  if (state != Liveness::elsewhere) return state == Liveness::running;
  std::error_code removed;
  const auto last_beat = std::filesystem::last_write_time(folder, removed);
  return removed || std::filesystem::file_time_type::clock::now() - last_beat < kHeartbeatTimeout;
}

}  // namespace

bool claim_spool_folder(const std::filesystem::path& folder, bool from_parent) {
  const ProcessIdentity self = identify_process(getpid());
  std::optional<ProcessIdentity> owner;
  std::filesystem::path claim;
  for (size_t number = 0;; ++number) {
    claim = folder / ("owner." + std::to_string(number));
    if (access(claim.c_str(), F_OK) != 0) break;
    owner = decode_owner(read_file(claim));  // If it is not written yet, the heartbeat decides.
  }
  if (owner == self) return true;
  const bool handed_over = from_parent && owner == identify_process(getppid());
  if (owner && !handed_over && is_at_work(*owner, folder)) return false;

  const int file = open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && (errno == EEXIST || errno == ENOENT)) return false;
  if (file < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot collect " + folder.string());
  }
  const std::string text = encode_owner(self);
  std::ignore = write(file, text.data(), text.size());
  close(file);
  return true;
}

void heartbeat(const std::filesystem::path& folder) {
  thread_local std::chrono::steady_clock::time_point next;
  const auto now = std::chrono::steady_clock::now();
  if (now < next) return;
  next = now + kHeartbeatInterval;
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
}

}  // namespace numtrace
