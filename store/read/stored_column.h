#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "store/hdf5/handle.h"
#include "store/schema.h"

namespace numtrace {

// One column's dataset. Chunks are unpacked here because HDF5 decompresses without a size limit,
// accepts a chunk that is too short, and holds its global lock while it works.
class StoredColumn {
 public:
  StoredColumn(hdf5::Handle dataset, const Column& column, std::string name);

  [[nodiscard]] const Column& column() const { return *column_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // The rows from `row` to the end of its chunk. They last until the next call.
  std::span<const std::byte> rows_from(uint64_t row);

 private:
  void read_filters(const hdf5::Handle& creation);
  void load_plain(uint64_t first);
  void load_chunk(uint64_t first);

  hdf5::Handle dataset_;
  const Column* column_;
  std::string name_;
  uint64_t size_ = 0;
  uint64_t chunk_rows_ = 0;
  bool is_chunked_ = false;
  std::vector<H5Z_filter_t> filters_;
  uint64_t loaded_first_ = UINT64_MAX;
  std::vector<std::byte> loaded_;
};

}  // namespace numtrace
