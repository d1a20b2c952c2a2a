#pragma once

#include <cstdint>
#include <vector>

#include "store/read/stored_column.h"

namespace numtrace {

// Reads columns into rows. A missing table is empty, and a missing column leaves its member at
// the default, so that files from before the column was added stay readable.
class ColumnReader {
 public:
  // Reading more than `max_bytes` of rows at once is refused.
  ColumnReader(const hdf5::Handle& parent, const Table& table, uint64_t max_bytes);

  [[nodiscard]] uint64_t size() const { return columns_.empty() ? 0 : columns_.front().size(); }

  // Throws unless these rows exist and may be read at once.
  void check_range(uint64_t first, uint64_t count) const;

 protected:
  void fill(uint64_t first, uint64_t count, void* rows);

 private:
  const Table& table_;
  uint64_t max_bytes_;
  std::vector<StoredColumn> columns_;
};

template <typename Row>
class TableReader : public ColumnReader {
 public:
  TableReader(const hdf5::Handle& parent, uint64_t max_bytes)
      : ColumnReader(parent, table_of<Row>(), max_bytes) {}

  [[nodiscard]] std::vector<Row> read(uint64_t first, uint64_t count) {
    check_range(first, count);
    std::vector<Row> rows(count);
    fill(first, count, rows.data());
    return rows;
  }
  [[nodiscard]] std::vector<Row> read_all() { return read(0, size()); }
};

}  // namespace numtrace
