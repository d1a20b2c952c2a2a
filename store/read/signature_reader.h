#pragma once

#include <cstdint>
#include <memory>

#include "store/read/stored_trace.h"

namespace numtrace {

// The tables `rows` and `bands` of one process. Windows only point into them.
class SignatureReader {
 public:
  SignatureReader(const StoredTrace& trace, const hdf5::Handle& process);

  // Checks what the window's values point to, and lets the window read it. The window's
  // fingerprints must be in place.
  void attach(const Process& process, Window& window) const;

 private:
  std::shared_ptr<const Stored<RowSignature>::Source> rows_;
  std::shared_ptr<const Stored<Band>::Source> bands_;
  uint64_t row_count_ = 0;
  uint64_t band_count_ = 0;
};

}  // namespace numtrace
