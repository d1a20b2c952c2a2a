#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "store/write/table_writer.h"
#include "trace/spool/reader.h"

namespace numtrace {

// Turns chunks into datasets. A chunk may come before the value that gives it a shape, or the last
// one never, so it sees the chunks twice and the values in between.
class SnapshotStore {
 public:
  explicit SnapshotStore(const hdf5::Handle& process);

  void count_chunk(Frame frame);
  // kNone unless the snapshot is whole and of this size.
  SnapshotId assign(SnapshotId ticket, DType dtype, std::span<const int64_t> sizes);
  void write_chunk(Frame frame);
  void finish() { sizes_.finish(); }

  [[nodiscard]] bool empty() const { return sizes_.size() == 0; }

 private:
  struct Entry {
    uint64_t total = 0;
    uint64_t received = 0;
    SnapshotId id = kNone;
    DType dtype = DType::bytes;
    std::vector<hsize_t> shape;
    std::vector<std::byte> bytes;
  };

  hdf5::Handle group_;
  TableWriter<SnapshotSize> sizes_;
  std::map<uint64_t, Entry> entries_;
};

}  // namespace numtrace
