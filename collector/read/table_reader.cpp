#include "collector/read/table_reader.h"

#include <algorithm>
#include <optional>
#include <string>

#include "collector/hdf5/objects.h"
#include "collector/strided_copy.h"

namespace numtrace {
namespace {

uint64_t checked_length(const hdf5::Handle& dataset, const Column& column,
                        const std::string& name) {
  const auto sizes = hdf5::dimensions(dataset);
  const hdf5::Handle type(H5Dget_type(dataset.id()), name);
  const bool has_shape =
      column.width > 1 ? sizes.size() == 2 && sizes[1] == column.width : sizes.size() == 1;
  if (!has_shape || H5Tequal(type.id(), native_type(column.type)) <= 0) {
    throw hdf5::Error(name + " has the wrong type or shape");
  }
  if (sizes[0] >= kNone) throw hdf5::Error(name + " has too many rows");
  return sizes[0];
}

}  // namespace

ColumnReader::ColumnReader(const hdf5::Handle& parent, const Table& table, uint64_t max_bytes)
    : table_(table), max_bytes_(max_bytes) {
  const hdf5::Lock lock;
  const hdf5::Handle group = hdf5::open_group(parent, table.name);
  std::optional<uint64_t> rows;
  for (const Column& column : table.columns) {
    const auto& dataset = datasets_.emplace_back(hdf5::open_dataset(group, column.name));
    if (!dataset.is_open()) continue;
    const std::string name = std::string(table.name) + "/" + column.name;
    size_ = checked_length(dataset, column, name);
    if (size_ != rows.value_or(size_)) throw hdf5::Error(name + " has the wrong length");
    rows = size_;
  }
}

void ColumnReader::check_range(uint64_t first, uint64_t count) const {
  if (first > size_ || count > size_ - first) {
    throw hdf5::Error(std::string("a row of ") + table_.name + " is missing");
  }
  if (count * table_.row_size > max_bytes_) {
    throw hdf5::Error(std::string(table_.name) + " has more rows than the file could hold");
  }
}

void ColumnReader::fill(uint64_t first, uint64_t count, void* rows) const {
  std::vector<std::byte> numbers;
  // A chunk at a time, so that the rows stay in the processor's cache from column to column.
  for (uint64_t done = 0, part = 0; done < count; done += part) {
    part = std::min(count - done, table_.chunk_rows - (first + done) % table_.chunk_rows);
    std::byte* const part_rows = static_cast<std::byte*>(rows) + done * table_.row_size;
    for (size_t i = 0; i < datasets_.size(); ++i) {
      if (!datasets_[i].is_open()) continue;
      const Column& column = table_.columns[i];
      numbers.resize(std::max<size_t>(numbers.size(), part * column.size));
      {
        const hdf5::Lock lock;
        const hdf5::RowSelection selection(datasets_[i], first + done, part, column.width);
        hdf5::check(H5Dread(datasets_[i].id(), native_type(column.type), selection.in_memory.id(),
                            selection.in_file.id(), H5P_DEFAULT, numbers.data()),
                    table_.name);
      }
      strided_copy(part_rows + column.offset, table_.row_size, numbers.data(), column.size,
                   column.size, part);
    }
  }
}

}  // namespace numtrace
