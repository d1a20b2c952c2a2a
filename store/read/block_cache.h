#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "store/read/table_reader.h"

namespace numtrace {

// Reads a table in any order, a chunk at a time. Values refer to rows written long before, such as
// those of the weights, so the chunks that were used last stay in memory.
template <typename Row>
class BlockCache {
 public:
  // Throws hdf5::Error for rows that are invalid.
  using Validate = void (*)(std::span<const Row> rows);

  BlockCache(const hdf5::Handle& process, uint64_t max_bytes, Validate validate)
      : table_(process, max_bytes), validate_(validate) {}

  [[nodiscard]] const ColumnReader& table() const { return table_; }

  // The rows from `id` to the end of its chunk. They last until the next call.
  std::span<const Row> rows_from(uint64_t id) {
    table_.check_range(id, 1);
    const uint64_t block_rows = table_of<Row>().chunk_rows;
    const uint64_t first = id / block_rows * block_rows;
    const auto cached = std::ranges::find(blocks_, first, &Block::first);
    if (cached != blocks_.end()) {
      blocks_.splice(blocks_.begin(), blocks_, cached);
    } else {
      if (blocks_.size() == kBlocks) blocks_.pop_back();
      auto rows = table_.read(first, std::min(block_rows, table_.size() - first));
      validate_(rows);
      blocks_.push_front({first, std::move(rows)});
    }
    return std::span(blocks_.front().rows).subspan(id - first);
  }

  std::vector<Row> read(uint64_t first, uint64_t count) {
    table_.check_range(first, count);
    std::vector<Row> rows;
    rows.reserve(count);
    while (rows.size() < count) {
      const auto part = rows_from(first + rows.size());
      rows.insert(rows.end(), part.begin(),
                  part.begin() + std::min(part.size(), count - rows.size()));
    }
    return rows;
  }

 private:
  static constexpr size_t kBlocks = 128;  // 24 MB of fingerprints.

  struct Block {
    uint64_t first = 0;
    std::vector<Row> rows;
  };

  TableReader<Row> table_;
  Validate validate_;
  std::list<Block> blocks_;  // The one used last is first.
};

}  // namespace numtrace
