#pragma once

// The options of a recording. One table serves `record`'s flags and the NUMTRACE_* variables.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/dtype.h"
#include "trace/selector.h"
#include "util/number_set.h"

namespace numtrace {

struct RecordOptions {
  std::string out;  // Empty: numtrace-<run id>.h5
  bool force = false;
  NumberSet steps;
  NumberSet ranks;
  std::optional<uint32_t> rows;  // Tensors with at most so many keep their rows.
  uint32_t samples = 0;          // The batch size; 0 if it was not given.
  Selector snapshot;
  uint64_t max_snapshot_size = uint64_t{1} << 30U;  // Bytes, for each process.
  uint64_t max_size = UINT64_MAX;                   // Likewise.
  std::string spool_folder;                         // Empty: beside the trace.
  // If set, the type of buffers of which a kernel's signature says nothing.
  std::optional<DType> cuda_buffers;
};

struct OptionSpec {
  std::string_view name;         // "max-size" is --max-size and NUMTRACE_MAX_SIZE.
  std::string_view placeholder;  // Empty for a switch.
  std::string_view help;
  // Throws std::invalid_argument.
  void (*apply)(RecordOptions& options, std::string_view value);

  [[nodiscard]] std::string variable() const;
};

std::span<const OptionSpec> record_option_specs();

// Names the spool folder of a `numtrace record` that is waiting for this process.
inline constexpr const char* kSpoolVariable = "NUMTRACE_SPOOL";

// Throws std::invalid_argument, naming the variable.
RecordOptions options_from_environment();

// Only where the trace goes, whatever is wrong with the other variables.
RecordOptions output_options_from_environment();

// NUMTRACE_* variables that are set and mean nothing.
std::vector<std::string> unknown_variables();

}  // namespace numtrace
