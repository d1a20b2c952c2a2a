#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/write/table_writer.h"
#include "trace/spool/reader.h"

namespace numtrace {

// What a snapshot's attributes say of it.
struct SnapshotLabel {
  StringId op = 0;
  StringId module = 0;
  uint32_t step = 0;
  Role role = Role::input;
  DType dtype = DType::bytes;
};

// Turns chunks into datasets. A chunk may come before the value that gives it a shape, or the last
// one never, so it sees the chunks twice and the values in between. With the chunks' second
// coming it sees the strings, and keeps those that labels name.
class SnapshotStore {
 public:
  explicit SnapshotStore(const hdf5::Handle& process);

  void count_chunk(Frame frame);
  // kNone unless the snapshot is whole and of this size.
  SnapshotId assign(SnapshotId ticket, const SnapshotLabel& label, std::span<const int64_t> sizes);
  void offer_string(StringId id, std::string_view text);
  void write_chunk(Frame frame);
  void finish();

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
  std::vector<SnapshotLabel> labels_;  // By id.
  std::map<StringId, std::string> label_texts_;
};

}  // namespace numtrace
