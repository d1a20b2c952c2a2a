#pragma once

#include <cstdint>
#include <list>
#include <vector>

#include "store/read/table_reader.h"

namespace numtrace {

// Values refer to fingerprints written long before, such as those of the weights. The blocks that
// were used last stay in memory.
class FingerprintCache {
 public:
  FingerprintCache(const hdf5::Handle& process, uint64_t max_bytes) : table_(process, max_bytes) {}

  // Fills the window's fingerprints, and makes its values and samples index them.
  void attach(Window& window);

 private:
  struct Block {
    uint64_t first = 0;
    std::vector<Fingerprint> rows;
  };

  const Fingerprint& row(FingerprintId id);

  TableReader<Fingerprint> table_;
  std::list<Block> blocks_;  // The one used last is first.
};

}  // namespace numtrace
