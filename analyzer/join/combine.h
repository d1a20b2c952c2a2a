#pragma once

// Fingerprints of tensors that exist only in pieces.

#include <span>

#include "trace/fingerprint/rows.h"

namespace numtrace {

using Pieces = std::span<const Fingerprint* const>;

// Of the sum of pieces of one size. Its norm is estimated from the sketch.
Fingerprint sum_of(Pieces pieces);

Fingerprint fingerprint_of_number(double number);

// Of the pieces side by side, without a sketch.
Fingerprint totals_of(Pieces pieces);

// Of some of the pieces' tokens, as if the absent ones were like the others.
Fingerprint fingerprint_of_tokens(Pieces pieces, std::span<const RowSignature> tokens,
                                  uint64_t features);

}  // namespace numtrace
