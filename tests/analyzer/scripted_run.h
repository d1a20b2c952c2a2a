#pragma once

// Traces of made-up programs, with real fingerprints and through the real collector.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/collector/spooled_run.h"

namespace numtrace {

using Numbers = std::vector<float>;

struct ScriptedTensor {
  Numbers numbers;
  std::vector<int64_t> sizes{};  // One dimension if left out.
  DType dtype = DType::float32;  // Or int32, or bfloat16 for numbers that it holds.
  std::string name{};
  uint64_t storage = 0;
  uint64_t offset = 0;
  ValueId writer = kNone;
  FingerprintId ticket = kNone;

  [[nodiscard]] ScriptedTensor as(std::string argument) const;
};

struct Call {
  std::string op;
  std::vector<ScriptedTensor> inputs{};
  std::string module{};
  std::string arguments{};
  uint32_t line = 1;
  Phase phase = Phase::forward;
  uint16_t flags = 0;
  uint32_t thread = 0;
  uint32_t sequence = kNone;  // Makes it a collective.
};

class ScriptedRun {
 public:
  explicit ScriptedRun(std::filesystem::path path);

  uint32_t step = 0;

  // Later calls go to this rank.
  void begin_rank(uint32_t rank, uint32_t world_size);
  // Returns the first output, for later calls to read.
  ScriptedTensor call(const Call& call, std::vector<ScriptedTensor> outputs);
  SpoolWriter& spool() { return *spool_; }
  std::unique_ptr<TraceSource> finish();

 private:
  StringId intern(const std::string& text);
  Value value_of(ScriptedTensor& tensor, Role role);

  std::filesystem::path path_;
  SpooledRun run_;
  std::unique_ptr<SpoolWriter> spool_;
  std::map<std::string, StringId> strings_;
  std::map<std::pair<StringId, uint32_t>, ScopeId> scopes_;
  std::map<std::pair<DType, std::vector<int64_t>>, LayoutId> layouts_;
};

// Normally distributed, and the same for one seed.
Numbers noise(size_t count, uint32_t seed, float mean = 0, float deviation = 1);

// Each number moved to its neighbour on a random side.
Numbers rounded_otherwise(Numbers numbers, uint32_t seed = 0);

Numbers scaled(Numbers numbers, float factor);

Numbers in_bfloat16(Numbers numbers);

}  // namespace numtrace
