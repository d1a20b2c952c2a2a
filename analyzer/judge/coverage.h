#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analyzer/judge/region.h"
#include "analyzer/result.h"

namespace numtrace {

// Puts each operator of one run under exactly one heading.
class CoverageCounter {
 public:
  Coverage totals;
  std::map<std::tuple<std::string, std::string, std::string>, uint64_t> uncompared;

  void add_window(const Graph& graph, const Alignment& alignment, size_t side,
                  const std::vector<Standing>& standing);
  // Operators that never reached a window.
  void add_unselected(uint64_t ops);
  void add_without_counterpart(uint64_t ops);
  void merge(const CoverageCounter& other);

  [[nodiscard]] Coverage result() const;

 private:
  void note(const std::string& op, const std::string& module, const std::string& reason,
            uint64_t count);
  void add_kernel_outputs(const Graph& graph, const std::vector<Standing>& standing);
};

}  // namespace numtrace
