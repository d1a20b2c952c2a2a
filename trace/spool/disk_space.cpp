#include "trace/spool/disk_space.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "trace/spool/folder.h"
#include "trace/spool/reader.h"

namespace numtrace {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kFreeBytesPerSpoolByte = 20;
// The start of a spool is never freed: its manifest tells the trace which rank was lost.
constexpr uint64_t kKeptBytes = uint64_t{64} << 10U;

std::optional<uint64_t> free_bytes(const fs::path& path) {
  struct statvfs disk {};
  if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

uint64_t bytes_in(const fs::path& folder) {
  uint64_t bytes = 0;
  std::error_code removed;
  for (const auto& entry : fs::directory_iterator(folder, removed)) {
    struct stat status {};
    if (entry.path().extension() != kSpoolExtension) continue;
    if (stat(entry.path().c_str(), &status) == 0) bytes += status.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

// Other nodes and ranks have folders of their own beside this one.
uint64_t bytes_of_job(const fs::path& folder) {
  uint64_t bytes = 0;
  std::error_code removed;
  for (const auto& entry : fs::directory_iterator(folder.parent_path(), removed)) {
    const fs::path& other = entry.path();
    if (other.stem().stem() == folder.stem().stem() && is_spool_folder(other)) {
      bytes += bytes_in(other);
    }
  }
  return bytes;
}

// Frees only up to the last whole frame, since the program may still be writing beyond it.
void free_frames(const fs::path& spool) {
  const uint64_t end = SpoolReader(spool).state().written / kKeptBytes * kKeptBytes;
  const int file = open(spool.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  if (end > kKeptBytes) {
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kKeptBytes, end - kKeptBytes);
  }
  close(file);
}

}  // namespace

void DiskSpaceCheck::require(uint64_t size, uint64_t more) {
  const auto available = free_bytes(spool_);
  if (!available) return;
  // Measuring the job means a stat of every rank's spool, so it waits for growth by an eighth.
  if (size > size_at_count_ + size_at_count_ / 8) {
    size_at_count_ = size;
    job_size_per_byte_ = std::max(1.0, double(bytes_of_job(spool_.parent_path())) / double(size));
  }
  const auto taken = static_cast<uint64_t>(job_size_per_byte_ * double(size));
  constexpr uint64_t kSpare = uint64_t{512} << 10U;  // The trace's own tables need some.
  if (*available < taken + 2 * more + kSpare) throw std::runtime_error("the disk is nearly full");
  if (!has_user_limit_ && taken + more > (*available + taken) / kFreeBytesPerSpoolByte) {
    throw std::runtime_error(
        "the spools have taken their 5% of the free disk; --max-size sets another limit, and "
        "--spool-folder another disk");
  }
}

void free_spools_if_disk_is_full(const fs::path& folder) {
  const auto available = free_bytes(folder);
  if (!available || *available >= bytes_in(folder) / 2) return;
  for (const auto& spool : list_process_spools(folder)) {
    try {
      note_failure(spool, "the disk was nearly full, so the spools gave their room to the job");
      free_frames(spool);
    } catch (const SpoolError&) {
      continue;  // It holds nothing yet.
    }
  }
}

}  // namespace numtrace
