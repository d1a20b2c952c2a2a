#pragma once

// Spools must not fill the disk that the job writes to. They take a small share of the free space,
// and are emptied if the job runs short.

#include <cstdint>
#include <filesystem>

namespace numtrace {

class DiskSpaceCheck {
 public:
  // With a limit from the user, spools may take half of the free space.
  DiskSpaceCheck(std::filesystem::path spool, bool has_user_limit)
      : spool_(std::move(spool)), has_user_limit_(has_user_limit) {}

  // Throws std::runtime_error if a spool of `size` bytes may not grow by `more`.
  void require(uint64_t size, uint64_t more);

 private:
  std::filesystem::path spool_;
  bool has_user_limit_;
  uint64_t size_at_count_ = 0;
  double job_size_per_byte_ = 1;  // All spools of the job on this disk, against this one.
};

// Stops the recording and frees its spools, if the disk is about to be full.
void free_spools_if_disk_is_full(const std::filesystem::path& folder);

}  // namespace numtrace
