#include "store/trace_file.h"

#include "store/read/locate.h"
#include "store/read/trace_set.h"

namespace numtrace {

std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& path) {
  return open_trace(path, locate_trace_files(path));
}

std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& name,
                                        const std::vector<std::filesystem::path>& files) {
  return std::make_unique<TraceSet>(name, files);
}

}  // namespace numtrace
