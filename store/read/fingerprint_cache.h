#pragma once

#include <cstdint>

#include "store/read/block_cache.h"

namespace numtrace {

class FingerprintCache {
 public:
  FingerprintCache(const hdf5::Handle& process, uint64_t max_bytes);

  // Fills the window's fingerprints, and makes its values and samples index them.
  void attach(Window& window);

 private:
  BlockCache<Fingerprint> cache_;
};

}  // namespace numtrace
