#pragma once

// The loops that are compiled once for each instruction set, and the choice between them.

#include <cstddef>
#include <cstdint>
#include <span>

#include "trace/fingerprint/definition.h"

namespace numtrace::fp {

// Consecutive scalars, at most kBatchScalars and from a multiple of that on.
struct Batch {
  const char* data;
  uint64_t first;  // Index in the tensor.
  uint32_t count;
  uint32_t scalar_size;
  DType scalar;
};

// A matrix whose columns are contiguous, to be copied so that its rows are.
struct Transposition {
  const char* source;
  int64_t column_stride;  // Bytes.
  int64_t rows;
  int64_t columns;
  uint32_t scalar_size;
  char* target;
};

struct InstructionSet {
  const char* name;
  void (*add_batch)(const Batch& batch, Partial& span);
  // Rows that lie one after another.
  void (*sign_whole_rows)(const char* data, uint32_t width, DType scalar, RowSignature* rows,
                          uint32_t count);
  // Columns of a row, the first of which is a multiple of kRowSignPeriod.
  void (*add_row_piece)(const char* data, uint32_t count, DType scalar, RowSums& row);
  void (*transpose)(const Transposition& matrix);
};

// Those that this processor has, the fastest first.
std::span<const InstructionSet> instruction_sets();

BandedFingerprint fingerprint_with(const InstructionSet& set, const TensorView& tensor,
                                   int threads);
void sign_rows_with(const InstructionSet& set, const TensorView& tensor,
                    std::span<RowSignature> rows);

#define NUMTRACE_DECLARE_LOOPS(set)                                                        \
  namespace set {                                                                          \
  void add_batch(const Batch& batch, Partial& span);                                       \
  void add_row_piece(const char* data, uint32_t count, DType scalar, RowSums& row);        \
  void sign_whole_rows(const char* data, uint32_t width, DType scalar, RowSignature* rows, \
                       uint32_t count);                                                    \
  void transpose(const Transposition& matrix);                                             \
  }
NUMTRACE_DECLARE_LOOPS(avx512)
NUMTRACE_DECLARE_LOOPS(avx2)
NUMTRACE_DECLARE_LOOPS(baseline)
#undef NUMTRACE_DECLARE_LOOPS

}  // namespace numtrace::fp
