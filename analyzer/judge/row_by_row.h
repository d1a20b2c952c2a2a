#pragma once

// Most operators make each row of their result from the same row of their inputs. Rows inherit most
// of their scatter that way, so set against those rows they show a fault far more sharply than
// medians and maxima do.

#include <optional>

#include "analyzer/judge/check.h"
#include "analyzer/models/row_propagation.h"

namespace numtrace {

struct RowByRow {
  float scale_jump = 0;    // How much the median row's norm grew beyond what its inputs explain,
  float uncertainty = 0;   // and the standard error of that.
  float shared_error = 0;  // What all rows of an input have in common, which can move all norms.
  // Of the rows with a gross error, the largest factor by which that exceeds what its inputs have.
  float row_gain = 0;
};

// For the outputs of matched operators; nothing if no input has the same rows. `flow` is run B's.
std::optional<RowByRow> compare_row_by_row(const Checks& checks, const Check& check,
                                           const RowPropagation& flow);

}  // namespace numtrace
