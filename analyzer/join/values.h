#pragma once

#include <optional>
#include <vector>

#include "analyzer/join/sites.h"
#include "analyzer/joint.h"

namespace numtrace {

// One tensor of a site, for all of the site's operators together.
struct JoinedValue {
  Occurrence source;                       // Whose layout and storage it is given.
  std::optional<Fingerprint> fingerprint;  // Nothing if it was not read.
  std::unique_ptr<Joint> joint;            // Null if it is the source's own tensor.
};

// For each site, its inputs and then its outputs.
Both<std::vector<JoinedValue>> join_values(const JoinedRound& round,
                                           const Both<std::vector<Site>>& sites);

}  // namespace numtrace
