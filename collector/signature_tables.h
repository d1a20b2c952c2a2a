#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collector/fingerprint_table.h"
#include "trace/fingerprint/rows.h"
#include "trace/spool/reader.h"

namespace numtrace {

// Writes the bands of each distinct fingerprint once, and its rows once for each width. Every
// value with that fingerprint then has them, whichever ticket they came with.
class SignatureTables {
 public:
  SignatureTables(const hdf5::Handle& process, const FingerprintTable& fingerprints)
      : fingerprints_(fingerprints), rows_(process), bands_(process) {}

  // Right after the ticket's fingerprint, with what is left of its frame.
  void take_bands(FingerprintId ticket, Frame frame);
  void take_rows(Frame frame);
  void finish();

  // Sets `first_row` and `first_band` of a value whose `fingerprint` is a row of the file.
  void link(Value& value, DType dtype, std::span<const int64_t> sizes) const;

 private:
  struct Entry {
    uint32_t first_band = kNone;
    uint32_t last_cut = kNone;
  };
  // A tensor's rows at one width.
  struct Cut {
    uint32_t row_count = 0;
    uint32_t first_row = 0;
    uint32_t previous = kNone;
  };

  Entry& entry(FingerprintId fingerprint);
  [[nodiscard]] uint32_t first_row(const Entry& entry, uint64_t row_count) const;
  void write_rows(FingerprintId fingerprint, std::span<const RowSignature> rows);

  const FingerprintTable& fingerprints_;
  TableWriter<RowSignature> rows_;
  TableWriter<Band> bands_;
  std::vector<Entry> entries_;  // By fingerprint.
  std::vector<Cut> cuts_;
  std::vector<RowSignature> arriving_;
};

}  // namespace numtrace
