#include "store/trace_file.h"

#include "store/read/locate.h"
#include "store/read/trace_set.h"

namespace numtrace {

Stored<RowSignature> Window::rows(const Process& process, const Value& value) const {
  if (value.first_row == kNone) return {};
  const Layout& layout = process.layouts[value.layout];
  return {row_source, value.first_row,
          static_cast<uint32_t>(row_shape(layout.dtype, process.sizes(layout)).rows)};
}

Stored<Band> Window::bands(const Process& process, const Value& value) const {
  if (value.first_band == kNone || value.fingerprint == kNone) return {};
  return {band_source, value.first_band,
          band_count(process.layouts[value.layout].dtype, fingerprints[value.fingerprint].count)};
}

std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& path) {
  return open_trace(path, locate_trace_files(path));
}

std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& name,
                                        const std::vector<std::filesystem::path>& files) {
  return std::make_unique<TraceSet>(name, files);
}

}  // namespace numtrace
