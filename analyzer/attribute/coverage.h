#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "analyzer/attribute/unpaired.h"
#include "analyzer/result.h"

namespace numtrace {

// Puts each operator of one run under exactly one heading.
class CoverageCounter {
 public:
  CoverageCounter(size_t side, const UnpairedWork& unpaired) : side_(side), unpaired_(unpaired) {}

  void add_window(const Checks& checks);
  [[nodiscard]] Coverage finish() const;

 private:
  // A node without a compared output. A later window may yet confirm it.
  struct OpenNode {
    OpId op;
    Index token;
    Index listing;
    uint32_t count;
    bool is_setup;
  };

  Index listing_for(UncomparedOp entry);
  void add_node(const Checks& checks, Index index);
  void add_kernel_outputs(const Checks& checks);

  size_t side_;
  const UnpairedWork& unpaired_;
  Coverage totals_;
  std::deque<OpenNode> open_;
  std::map<std::tuple<std::string, std::string, WhyUncompared, std::string>, Index> listings_;
};

}  // namespace numtrace
