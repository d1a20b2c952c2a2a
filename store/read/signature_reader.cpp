#include "store/read/signature_reader.h"

#include <algorithm>
#include <mutex>

#include "store/read/block_cache.h"
#include "store/read/validate.h"

namespace numtrace {
namespace {

template <typename Record>
void validate_norms(std::span<const Record> records) {
  require(std::ranges::all_of(records, [](const Record& record) { return record.norm >= 0; }),
          "a norm");
}

// Sets `size` to that of the table.
template <typename Record>
auto open_source(const StoredTrace& trace, const hdf5::Handle& process, uint64_t& size) {
  struct OpenTable {
    OpenTable(const hdf5::Handle& group, uint64_t max_bytes)
        : cache(group, max_bytes, validate_norms<Record>) {}
    std::mutex mutex;
    BlockCache<Record> cache;
  };
  auto table = std::make_shared<OpenTable>(process, trace.max_bytes());
  size = table->cache.table().size();
  return std::make_shared<const typename Stored<Record>::Source>(
      [table = std::move(table), path = trace.path](uint32_t first, uint32_t count) {
        const std::scoped_lock lock(table->mutex);
        try {
          return table->cache.read(first, count);
        } catch (const hdf5::Error& error) {
          throw damaged_trace(path, error);
        }
      });
}

bool is_range(uint32_t first, uint64_t count, uint64_t size) {
  return count != 0 && first <= size && count <= size - first;
}

}  // namespace

SignatureReader::SignatureReader(const StoredTrace& trace, const hdf5::Handle& process) {
  rows_ = open_source<RowSignature>(trace, process, row_count_);
  bands_ = open_source<Band>(trace, process, band_count_);
}

void SignatureReader::attach(const Process& process, Window& window) const {
  for (const Value& value : window.values) {
    if (value.first_row == kNone && value.first_band == kNone) continue;
    require(value.status == Status::read, "a value");
    const Layout& layout = process.layouts[value.layout];
    const uint64_t rows = row_shape(layout.dtype, process.sizes(layout)).rows;
    const uint32_t bands = band_count(layout.dtype, window.fingerprints[value.fingerprint].count);
    require(value.first_row == kNone || is_range(value.first_row, rows, row_count_),
            "a value's list of rows");
    require(value.first_band == kNone || is_range(value.first_band, bands, band_count_),
            "a value's list of bands");
  }
  window.row_source = rows_;
  window.band_source = bands_;
}

}  // namespace numtrace
