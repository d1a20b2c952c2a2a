#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "inject/cuda/api_call.h"

namespace numtrace::cuda {

// A word among a launch's arguments, which may or may not be an address.
struct ArgumentWord {
  uint64_t value;
  uint32_t parameter;
  bool whole;  // Rather than part of a struct.
};

// What is known of the program's kernels, by handle.
class Kernels {
 public:
  // Demangled. Asks the driver only if CUPTI has not said.
  std::string name(const ApiCall& call);
  // Asks the driver once for each kernel. A query, so it neither waits nor disturbs a capture.
  std::vector<ArgumentWord> argument_words(const ApiCall& call);
  // Handles are reused after a module is unloaded.
  void forget();

 private:
  struct Parameter {
    size_t offset;
    size_t size;
  };
  using Parameters = std::shared_ptr<const std::vector<Parameter>>;

  Parameters parameters(CUfunction function);

  std::mutex mutex_;
  std::unordered_map<CUfunction, std::string> names_;
  std::unordered_map<CUfunction, Parameters> parameters_;
};

}  // namespace numtrace::cuda
