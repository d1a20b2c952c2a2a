#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "collector/manifest.h"
#include "trace/spool/reader.h"

namespace numtrace {

// What can be learned from a spool's first frames.
struct SpoolSummary {
  std::filesystem::path path;
  SpoolHeader header;
  Manifest manifest;  // As far as it comes before the first operator.
  bool has_operators = false;
  bool hides_values = false;
  std::string why_empty;  // If it has no operators and says why.
};

// Throws SpoolError.
SpoolSummary summarize_spool(const std::filesystem::path& path);

std::vector<std::filesystem::path> list_process_spools(const std::filesystem::path& folder);

void add_manifest_frame(Manifest& manifest, const Frame& frame);

// "exited with status 0", "was killed by SIGKILL"
std::string describe_ending(Ending ending);

}  // namespace numtrace
