#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "trace/spool/disk_space.h"
#include "trace/spool/format.h"

namespace numtrace {

// A growing file, written through a moving shared mapping: what is stored survives kill -9 and
// costs no system call. Space is reserved before it is mapped, or a full disk would be a SIGBUS.
// No descriptor stays open, since programs close and reuse descriptors that they do not own.
class MappedLog {
 public:
  // Creates `path`, which must be absolute and new. Throws std::runtime_error.
  MappedLog(std::string path, uint64_t byte_budget);
  ~MappedLog();
  MappedLog(const MappedLog&) = delete;
  MappedLog& operator=(const MappedLog&) = delete;

  [[nodiscard]] SpoolHeader& header() const { return *header_; }

  // Room for `size` more bytes. Throws std::runtime_error when there is none.
  std::byte* reserve(size_t size) {
    if (end_ + size > window_start_ + window_.size()) move_window(size);
    return window_.data() + (end_ - window_start_);
  }
  void commit(size_t size);
  // Lets go of the file, which would otherwise keep its space when it is removed. The header stays
  // where it is, as blank memory, since other threads look at it without a lock.
  void close();

 private:
  void move_window(size_t needed);

  std::string path_;
  uint64_t byte_budget_;
  DiskSpaceCheck disk_space_;
  SpoolHeader* header_ = nullptr;
  std::span<std::byte> window_;
  uint64_t window_start_ = 0;
  uint64_t end_ = kSpoolHeaderSize;
};

// As FUSE and object-store mounts may.
bool refuses_mappings(const std::string& folder);

}  // namespace numtrace
