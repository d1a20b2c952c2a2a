#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "store/manifest.h"
#include "trace/spool/reader.h"

namespace numtrace {

// What can be learned from a spool's first frames.
struct SpoolSummary {
  std::filesystem::path path;
  SpoolState state;
  Manifest manifest;  // As far as it comes before the first operator.
  uint32_t attempt = 0;
  bool was_stopped = false;  // By its own job, when it was idle. That is no failure.
  bool has_operators = false;
  bool hides_values = false;
  std::string why_empty;  // If it has no operators and says why.
};

// Throws SpoolError.
SpoolSummary summarize_spool(const std::filesystem::path& path);

void add_manifest_frame(Manifest& manifest, const Frame& frame);

// "exited with status 0", "was killed by SIGKILL"
std::string describe_ending(Ending ending);

}  // namespace numtrace
