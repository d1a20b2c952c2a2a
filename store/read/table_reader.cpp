#include "store/read/table_reader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "store/hdf5/objects.h"
#include "store/strided_copy.h"

namespace numtrace {
namespace {

// Few enough that the rows stay in the processor's cache from column to column.
constexpr uint64_t kRowsAtOnce = 512;

}  // namespace

ColumnReader::ColumnReader(const hdf5::Handle& parent, const Table& table, uint64_t max_bytes)
    : table_(table), max_bytes_(max_bytes) {
  const hdf5::Lock lock;
  const hdf5::Handle group = hdf5::open_group(parent, table.name);
  for (const Column& column : table.columns) {
    hdf5::Handle dataset = hdf5::open_dataset(group, column.name);
    if (!dataset.is_open()) continue;
    const std::string name = std::string(table.name) + "/" + column.name;
    if (columns_.emplace_back(std::move(dataset), column, name).size() != size()) {
      throw hdf5::Error(name + " has the wrong length");
    }
  }
}

void ColumnReader::check_range(uint64_t first, uint64_t count) const {
  if (first > size() || count > size() - first) {
    throw hdf5::Error(std::string("a row of ") + table_.name + " is missing");
  }
  if (count * table_.row_size > max_bytes_) {
    throw hdf5::Error(std::string(table_.name) + " has more rows than the file could hold");
  }
}

void ColumnReader::fill(uint64_t first, uint64_t count, void* rows) {
  for (uint64_t begin = 0; begin < count; begin += kRowsAtOnce) {
    const uint64_t end = std::min(begin + kRowsAtOnce, count);
    for (StoredColumn& stored : columns_) {
      const Column& column = stored.column();
      for (uint64_t row = begin, part = 0; row < end; row += part) {
        const auto numbers = stored.rows_from(first + row);
        part = std::min<uint64_t>(end - row, numbers.size() / column.size);
        strided_copy(static_cast<std::byte*>(rows) + row * table_.row_size + column.offset,
                     table_.row_size, numbers.data(), column.size, column.size, part);
      }
    }
  }
}

}  // namespace numtrace
