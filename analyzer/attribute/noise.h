#pragma once

#include <map>
#include <string>
#include <tuple>

#include "analyzer/result.h"

namespace numtrace {

// How much each kernel differs between two runs of the same command, where that is more than
// its inputs explain.
class Noise {
 public:
  // Takes the rows of the comparison of the two baselines.
  void observe(const PairRow& row);

  // The largest relative error seen at this place in any step; 0 if the kernel repeats.
  [[nodiscard]] double at(const Place& place) const;
  [[nodiscard]] size_t kernels() const { return largest_.size(); }

 private:
  using Site = std::tuple<std::string, std::string, std::string, Phase>;
  static Site site_of(const Place& place) {
    return {place.op, place.module, place.source, place.phase};
  }

  std::map<Site, double> largest_;
};

}  // namespace numtrace
