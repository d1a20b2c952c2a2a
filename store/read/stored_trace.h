#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "store/hdf5/handle.h"
#include "store/trace_file.h"

namespace numtrace {

// One open HDF5 file that has proved to be a trace.
struct StoredTrace {
  std::filesystem::path path;
  hdf5::Handle file;
  hdf5::Handle processes;
  uint64_t file_size = 0;

  // The most memory that the small tables together, or any one read, may take. It grows with the
  // file, so that a small one cannot ask for much.
  [[nodiscard]] uint64_t max_bytes() const;
  [[nodiscard]] hdf5::Handle process_group(size_t index) const;
  [[nodiscard]] std::vector<std::byte> read_snapshot(size_t process, SnapshotId snapshot) const;
  [[nodiscard]] TraceError damaged(const hdf5::Error& error) const;
};

TraceError damaged_trace(const std::filesystem::path& path, const hdf5::Error& error);

// Opens the file and reads the run with its small tables. Throws TraceError.
StoredTrace open_stored_trace(const std::filesystem::path& path, Run& run);

}  // namespace numtrace
