#pragma once

// Spools written as a traced process would write them, with contents that tests can predict.

#include <cstdint>
#include <filesystem>
#include <memory>

#include "store/trace_file.h"
#include "trace/spool/folder.h"

namespace numtrace {

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A launch whose processes are all gone, unless one is given.
class SpooledRun {
 public:
  explicit SpooledRun(const std::filesystem::path& output, bool force = false);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // It has a manifest, string 1 and layout 0 (float32[4]), and has exited with status 0.
  std::unique_ptr<SpoolWriter> add_process(const Manifest& manifest = {},
                                           uint64_t byte_budget = UINT64_MAX);

 private:
  std::filesystem::path folder_;
  int processes_ = 0;
};

// Of float32 {seed, 1, 2, 3}.
Fingerprint seeded_fingerprint(uint32_t seed);

// Operator n is in step n / 10, reads what operator n - 1 wrote and writes seeded_fingerprint(n +
// 1).
void append_chain(SpoolWriter& spool, uint32_t count);

// Whether the window holds what append_chain wrote.
bool is_chain(const Window& window);

// One operator that uses every table but those of rows and bands.
void append_rich_operator(SpoolWriter& spool);

// One operator that reads float32[3, 3000] and writes the same as [2, 4500]: two bands, and rows
// in which every number is 1 + the row's index at the first width.
void append_signed_operator(SpoolWriter& spool);

void write_bytes(const std::filesystem::path& path, std::string_view bytes);

// Follows every id, as the analyzer would. Returns a sum of what it found.
uint64_t read_everything(TraceSource& trace);

// As the command opens a trace.
std::unique_ptr<TraceSource> open_collected(const std::filesystem::path& name);

}  // namespace numtrace
