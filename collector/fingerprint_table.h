#pragma once

#include <cstdint>
#include <vector>

#include "store/write/table_writer.h"

namespace numtrace {

// Writes each distinct fingerprint once. In a spool, a value names its fingerprint by a number, its
// ticket, because the fingerprint may arrive later. This maps tickets to rows.
class FingerprintTable {
 public:
  // `expected` is a bound on how many will be added.
  FingerprintTable(const hdf5::Handle& process, uint64_t expected);

  void add(uint64_t ticket, const Fingerprint& fingerprint);
  void finish() { table_.finish(); }

  // kNone if no fingerprint arrived for the ticket.
  [[nodiscard]] FingerprintId row(FingerprintId ticket) const {
    return ticket < rows_.size() ? rows_[ticket] : kNone;
  }

 private:
  struct Seen {
    uint64_t hash = 0;
    uint32_t check = 0;
    FingerprintId row = kNone;
  };

  FingerprintId find_or_write(const Fingerprint& fingerprint);

  TableWriter<Fingerprint> table_;
  std::vector<Seen> seen_;  // Of bounded size: in a very long run an old row may be written again.
  std::vector<FingerprintId> rows_;
  uint64_t ticket_limit_;
};

}  // namespace numtrace
