#include <cstddef>
#include <cstdint>

#include "tests/collector/spooled_run.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace numtrace;
  static const ScratchFolder scratch;
  write_bytes(scratch / "run.h5", {reinterpret_cast<const char*>(data), size});
  try {
    read_everything(*open_trace(scratch / "run.h5"));
  } catch (const TraceError&) {
  }
  return 0;
}
