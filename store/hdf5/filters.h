#pragma once

// HDF5's built-in filters, applied to whole chunks here: faster, and with bounded memory.

#include <hdf5.h>

#include <cstddef>
#include <vector>

namespace numtrace::hdf5 {

// Does what shuffle and deflate, if `compress` is set, and then Fletcher32 would do.
void pack_chunk(std::vector<std::byte>& bytes, size_t number_size, bool compress);

// Undoes shuffle, deflate or Fletcher32 on a chunk of `size` bytes of numbers that each have
// `number_size`. Returns false for any other filter, and if the bytes are corrupt.
bool undo_filter(H5Z_filter_t filter, std::vector<std::byte>& bytes, size_t size,
                 size_t number_size);

}  // namespace numtrace::hdf5
