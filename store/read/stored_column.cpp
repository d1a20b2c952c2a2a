#include "store/read/stored_column.h"

#include <algorithm>
#include <array>
#include <utility>

#include "store/hdf5/filters.h"
#include "store/hdf5/objects.h"

namespace numtrace {
namespace {

constexpr uint64_t kLargestChunkBytes = uint64_t{1} << 20U;

}  // namespace

StoredColumn::StoredColumn(hdf5::Handle dataset, const Column& column, std::string name)
    : dataset_(std::move(dataset)), column_(&column), name_(std::move(name)) {
  const auto sizes = hdf5::dimensions(dataset_);
  const hdf5::Handle type(H5Dget_type(dataset_.id()), name_);
  const bool has_shape =
      column.width > 1 ? sizes.size() == 2 && sizes[1] == column.width : sizes.size() == 1;
  if (!has_shape || H5Tequal(type.id(), native_type(column.type)) <= 0) {
    throw hdf5::Error(name_ + " has the wrong type or shape");
  }
  size_ = sizes[0];
  if (size_ >= kNone) throw hdf5::Error(name_ + " has too many rows");

  const hdf5::Handle creation(H5Dget_create_plist(dataset_.id()), name_);
  is_chunked_ = H5Pget_layout(creation.id()) == H5D_CHUNKED;
  std::array<hsize_t, 2> chunk{kLargestChunkBytes / column.size, column.width};
  if (is_chunked_) {
    hdf5::check(H5Pget_chunk(creation.id(), chunk.size(), chunk.data()), name_);
    read_filters(creation);
  }
  chunk_rows_ = chunk[0];
  if (chunk_rows_ == 0 || chunk_rows_ > kLargestChunkBytes / column.size ||
      chunk[1] != column.width) {
    throw hdf5::Error(name_ + " has chunks of the wrong size");
  }
}

void StoredColumn::read_filters(const hdf5::Handle& creation) {
  const int count = hdf5::check(H5Pget_nfilters(creation.id()), name_);
  for (int index = 0; index < count; ++index) {
    size_t no_parameters = 0;
    filters_.push_back(H5Pget_filter2(creation.id(), index, nullptr, &no_parameters, nullptr, 0,
                                      nullptr, nullptr));
  }
}

std::span<const std::byte> StoredColumn::rows_from(uint64_t row) {
  const uint64_t first = row / chunk_rows_ * chunk_rows_;
  if (first != loaded_first_) {
    loaded_first_ = UINT64_MAX;
    is_chunked_ ? load_chunk(first) : load_plain(first);
    loaded_first_ = first;
  }
  return std::span(loaded_).subspan((row - first) * column_->size);
}

void StoredColumn::load_plain(uint64_t first) {
  const hdf5::Lock lock;
  const uint64_t count = std::min(chunk_rows_, size_ - first);
  loaded_.resize(count * column_->size);
  const hdf5::RowSelection rows(dataset_, first, count, column_->width);
  hdf5::check(H5Dread(dataset_.id(), native_type(column_->type), rows.in_memory.id(),
                      rows.in_file.id(), H5P_DEFAULT, loaded_.data()),
              name_);
}

void StoredColumn::load_chunk(uint64_t first) {
  const size_t size = chunk_rows_ * column_->size;
  uint32_t skipped_filters = 0;
  {
    const hdf5::Lock lock;
    const std::array<hsize_t, 2> start{first, 0};
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(dataset_.id(), start.data(), &stored) < 0 || stored == 0 ||
        stored > 2 * kLargestChunkBytes) {
      throw hdf5::Error(name_ + " lacks a chunk");
    }
    loaded_.resize(stored);
    hdf5::check(
        H5Dread_chunk(dataset_.id(), H5P_DEFAULT, start.data(), &skipped_filters, loaded_.data()),
        name_);
  }
  bool is_sound = true;
  for (size_t index = filters_.size(); is_sound && index-- > 0;) {
    if (index < 32 && (skipped_filters >> index & 1U) != 0) continue;
    is_sound = hdf5::undo_filter(filters_[index], loaded_, size, column_->size / column_->width);
  }
  if (!is_sound || loaded_.size() != size) throw hdf5::Error(name_ + " has a corrupt chunk");
}

}  // namespace numtrace
