#include "trace/spool/mapped_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <utility>

#include "util/text.h"

namespace numtrace {
namespace {

constexpr uint64_t kSmallestWindow = uint64_t{16} << 10U;
constexpr uint64_t kLargestWindow = uint64_t{4} << 20U;
constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack.

int reserve_space(int file, uint64_t start, uint64_t size) {
  rlimit limit{};
  // Growing past this limit would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + size > limit.rlim_cur) return EFBIG;
  int error = 0;
  do {
    error = posix_fallocate(file, static_cast<off_t>(start), static_cast<off_t>(size));
  } while (error == EINTR);
  return error;
}

std::span<std::byte> map_range(const std::string& path, int flags, uint64_t start, uint64_t size) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC | flags, 0666);
  int error = file < 0 ? errno : reserve_space(file, start, size);
  void* memory = MAP_FAILED;
  if (error == 0) {
    memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(start));
    if (memory == MAP_FAILED) error = errno;
  }
  if (file >= 0) close(file);
  if (error != 0) throw std::runtime_error("cannot write " + path + ": " + error_text(error));
  madvise(memory, size, kPopulateForWriting);  // One call is cheaper than a fault for each page.
  return {static_cast<std::byte*>(memory), size};
}

}  // namespace

MappedLog::MappedLog(std::string path, uint64_t byte_budget)
    : path_(std::move(path)),
      byte_budget_(std::min(byte_budget, CheckedNumber::kLargest)),
      disk_space_(path_, byte_budget != UINT64_MAX),
      header_(new (map_range(path_, O_CREAT | O_EXCL, 0, kSpoolHeaderSize).data()) SpoolHeader) {}

MappedLog::~MappedLog() {
  if (!window_.empty()) munmap(window_.data(), window_.size());
  munmap(header_, kSpoolHeaderSize);
}

void MappedLog::commit(size_t size) {
  end_ += size;
  std::atomic_ref(header_->written).store(CheckedNumber(end_), std::memory_order_release);
}

void MappedLog::close() {
  if (!window_.empty()) munmap(window_.data(), window_.size());
  window_ = {};
  if (mmap(header_, kSpoolHeaderSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    throw std::runtime_error("cannot close " + path_ + ": " + error_text(errno));
  }
}

void MappedLog::move_window(size_t needed) {
  if (end_ + needed > byte_budget_) {
    throw std::runtime_error("the budget of " + std::to_string(byte_budget_) +
                             " bytes (--max-size) is spent");
  }
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t start = end_ / page * page;
  const uint64_t ahead = std::max(needed, std::clamp(end_ / 4, kSmallestWindow, kLargestWindow));
  if (end_ > kSpoolHeaderSize) disk_space_.require(end_, ahead);  // The manifest is always written.
  const auto next = map_range(path_, 0, start, std::min(end_ + ahead, byte_budget_) - start);
  if (!window_.empty()) munmap(window_.data(), window_.size());
  window_ = next;
  window_start_ = start;
}

bool refuses_mappings(const std::string& folder) {
  std::string path = folder + "/.numtrace-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return errno == EOPNOTSUPP || errno == EINVAL || errno == ENOSYS;
  void* memory = mmap(nullptr, kSpoolHeaderSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) munmap(memory, kSpoolHeaderSize);
  close(file);
  unlink(path.c_str());
  return memory == MAP_FAILED;
}

}  // namespace numtrace
