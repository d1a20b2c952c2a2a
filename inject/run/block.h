#pragma once

// A block of Python under `numtrace.record` is a launch of its own, inside a process that goes on.

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "inject/run/run.h"

namespace numtrace {

// Whether the Python package loaded the library. Nothing but blocks is recorded then, and a forked
// child records only the blocks that it begins itself. First call it when the library is loaded.
bool records_only_blocks();

struct BlockRequest {
  // Names and values as in trace/options.h. They take the place of the variables.
  std::vector<std::pair<std::string, std::string>> options;
  std::string place;      // Where the program begins the block.
  bool is_alone = false;  // Its trace is whole without those of the job's other ranks.
};

class Block {
 public:
  // Creates the spools. Throws std::invalid_argument and std::runtime_error.
  explicit Block(const BlockRequest& request);

  [[nodiscard]] const JoinedRun& run() const { return run_; }
  [[nodiscard]] bool is_alone() const { return is_alone_; }

  // `exception` names what ended the block, if anything did. Returns the folder to collect.
  std::filesystem::path end(const std::string& exception);

 private:
  bool is_alone_;
  JoinedRun run_;
  std::filesystem::path folder_;
  std::unique_ptr<SpoolWriter> launch_spool_;
  SpoolWriter* spool_ = nullptr;  // Never destroyed: another thread may be inside an operator.
};

}  // namespace numtrace
