#include "store/trace_file.h"

#include "store/read/locate.h"
#include "store/read/trace_set.h"

namespace numtrace {

std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& path) {
  return std::make_unique<TraceSet>(path, locate_trace_files(path));
}

}  // namespace numtrace
