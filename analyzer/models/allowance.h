#pragma once

#include <variant>

#include "analyzer/both.h"
#include "analyzer/distance.h"
#include "analyzer/models/error.h"

namespace numtrace {

// The largest distances at which a pair passes.
struct Finite {
  double smooth = 0;
  double with_flips = 0;
  double changed = 0;  // Elements of an exact type.
};

struct Unlimited {
  NoLimit reason;
};

using Allowance = std::variant<Finite, Unlimited>;

// One estimate for a pair, from those of the two routes that lead to it.
Error joint_estimate(const Both<Error>& routes, double norm, Both<DType> dtypes);

// An estimate with its margins.
Finite limits_for(const Error& estimate, double norm, Both<DType> dtypes);

// The relative error beyond which two tensors of this type have parted.
double parting_error(DType dtype);

}  // namespace numtrace
