#include "analyzer/align/term.h"

#include <cmath>

namespace numtrace {
namespace {

// The sketch is linear. The sum of squares is not, and is estimated from the sketch.
Fingerprint sketch_of(const Graph& graph, const Term& term) {
  Fingerprint sum{.count = graph.tensors[term.tensor].count};
  const auto add = [&](Index tensor) {
    const Fingerprint& part = *graph.tensors[tensor].fingerprint;
    sum.nonfinite_hash |= part.nonfinite_hash;
    sum.nan_count += part.nan_count + part.pos_inf_count;
    sum.mask_hash |= part.mask_hash;
    for (size_t i = 0; i < kSketchBuckets; ++i) sum.sketch[i] += term.scale * part.sketch[i];
  };
  add(term.tensor);
  for (const Index addend : term.addends) add(addend);
  for (const double projection : sum.sketch) sum.sum_squares += projection * projection;
  return sum;
}

}  // namespace

Distance measure(const Graphs& graphs, const Both<Term>& terms) {
  const Tensor& a = graphs[0]->tensors[terms[0].tensor];
  const Tensor& b = graphs[1]->tensors[terms[1].tensor];
  if (terms[0].is_plain() && terms[1].is_plain()) {
    // What the program gets to see is no mask, unless it was made from constants alone.
    const bool masks_count = a.is_result && b.is_result && a.provenance > Provenance::constant;
    Distance distance = measure(a.numbers(), b.numbers(), masks_count);
    const auto is_mask_value = [](const Tensor& tensor) {
      return tensor.provenance == Provenance::constant && !tensor.is_result &&
             tensor.fingerprint->mask_count == tensor.count;
    };
    if (is_mask_value(a) && is_mask_value(b)) distance.absolute = 0;
    return distance;
  }
  Both<Fingerprint> sketches{sketch_of(*graphs[0], terms[0]), sketch_of(*graphs[1], terms[1])};
  sketches[1].hash = 1;
  sketches[0].max = sketches[1].max =
      std::sqrt(std::max(sketches[0].sum_squares, sketches[1].sum_squares) / double(a.count));
  return measure({sketches[0], a.dtype}, {sketches[1], b.dtype});
}

}  // namespace numtrace
