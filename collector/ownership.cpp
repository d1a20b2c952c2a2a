#include "collector/ownership.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>

#include "trace/spool/disk_space.h"
#include "util/file.h"
#include "util/process_identity.h"
#include "util/text.h"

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

// Only a change of the folder's time counts: the time itself comes from another machine's clock.
bool has_heartbeat(const std::filesystem::path& folder) {
  struct Beat {
    timespec time{};
    std::chrono::steady_clock::time_point seen;
  };
  thread_local std::map<std::filesystem::path, Beat> beats;
  // Opening it makes NFS ask the server.
  const int opened = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status {};
  const bool is_there = opened >= 0 && fstat(opened, &status) == 0;
  if (opened >= 0) close(opened);
  const Beat now{status.st_mtim, std::chrono::steady_clock::now()};
  Beat& last = beats.try_emplace(folder, now).first->second;
  if (last.time.tv_sec != now.time.tv_sec || last.time.tv_nsec != now.time.tv_nsec) last = now;
  return !is_there || now.seen - last.seen < kHeartbeatTimeout;
}

bool is_owner_alive(const ProcessIdentity& owner, const std::filesystem::path& folder) {
  const Liveness state = liveness(owner);
  return state == Liveness::elsewhere ? has_heartbeat(folder) : state == Liveness::running;
}

bool beat_if_due(const std::filesystem::path& folder) {
  thread_local std::chrono::steady_clock::time_point next;
  const auto now = std::chrono::steady_clock::now();
  if (now < next) return false;
  next = now + kHeartbeatInterval;
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
  return true;
}

}  // namespace

bool claim_spool_folder(const std::filesystem::path& folder, bool from_parent) {
  const ProcessIdentity self = identify_process(getpid());
  std::optional<ProcessIdentity> owner;
  std::filesystem::path claim;
  for (size_t number = 0;; ++number) {
    claim = folder / ("owner." + std::to_string(number));
    if (access(claim.c_str(), F_OK) != 0) break;
    // A claim that is still empty decodes as another machine's, so the heartbeat decides.
    owner = decode_owner(try_read_file(claim).value_or(""));
  }
  if (owner == self) return true;
  const bool handed_over = from_parent && owner == identify_process(getppid());
  if (owner && !handed_over && is_owner_alive(*owner, folder)) return false;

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

void heartbeat(const std::filesystem::path& folder) { beat_if_due(folder); }

void heartbeat_and_check_disk(const std::filesystem::path& folder) {
  try {
    if (beat_if_due(folder)) free_spools_if_disk_is_full(folder);
  } catch (const std::filesystem::filesystem_error&) {
    // The job has removed the folder, which collecting reports.
  }
}

}  // namespace numtrace
