#pragma once

#include <filesystem>

#include "store/hdf5/handle.h"
#include "store/trace_file.h"

namespace numtrace {

// A trace being written under a temporary name, which is removed again if nobody renames it.
class NewTrace {
 public:
  explicit NewTrace(std::filesystem::path temporary);
  ~NewTrace();
  NewTrace(const NewTrace&) = delete;
  NewTrace& operator=(const NewTrace&) = delete;

  [[nodiscard]] const hdf5::Handle& processes() const { return processes_; }

  // Afterwards the file is whole and on the disk.
  void finish(const Run& run);

  // Returns false if `name` is taken and may not be replaced.
  [[nodiscard]] bool publish(const std::filesystem::path& name, bool replace) const;

 private:
  hdf5::Lock lock_;
  std::filesystem::path temporary_;
  hdf5::Handle file_;
  hdf5::Handle processes_;
};

}  // namespace numtrace
