#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace numtrace {

// What rerunning the programs showed about a finding. What could not be found out is left empty.
struct Proof {
  std::optional<bool> cause;   // Replacing it brings the runs back to rounding,
  std::optional<bool> alone;   // with no other finding replaced.
  std::optional<bool> kernel;  // The error stays when B is given A's inputs.
  std::optional<double> own_error;
  std::optional<std::array<bool, 2>> right;  // Whether each run agrees with float64.
  std::optional<std::array<double, 2>> float64_error;
  std::string repro;  // The script's path.
  std::optional<bool> repro_shows_fault;
  // The same in labelled sentences, with the reason for whatever is missing.
  std::vector<std::pair<std::string, std::string>> account;
};

}  // namespace numtrace
