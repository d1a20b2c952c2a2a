#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "store/read/fingerprint_cache.h"
#include "store/read/signature_reader.h"
#include "store/read/table_reader.h"

namespace numtrace {

// The large tables of one process, open for reading.
class WindowReader {
 public:
  WindowReader(const StoredTrace& trace, const hdf5::Handle& group, const Process& process);

  // `begin` lies before `end`, and that within the process.
  Window read(OpId begin, OpId end);
  std::vector<uint8_t> reader_counts();

 private:
  void read_writers(Window& window);
  void read_launches(Window& window);
  [[nodiscard]] uint64_t first_sample_of(uint64_t value);

  std::mutex mutex_;
  const Process& process_;
  uint64_t max_bytes_;
  TableReader<Operator> ops_;
  TableReader<Value> values_;
  TableReader<Writer> writers_;
  TableReader<Launch> launches_;
  TableReader<Sample> samples_;
  FingerprintCache fingerprints_;
  SignatureReader signatures_;
  std::vector<SnapshotSize> snapshots_;
};

}  // namespace numtrace
