#pragma once

// Reading undoes HDF5's built-in filters here, which is faster (bench/filters_bench.cpp) and bounds
// the memory that a forged chunk can take. Writing gains nothing, and is left to HDF5.

#include <hdf5.h>

#include <cstddef>
#include <vector>

namespace numtrace::hdf5 {

// Undoes shuffle, deflate or Fletcher32 on a chunk of `size` bytes of numbers that each have
// `number_size`. Returns false for any other filter, and if the bytes are corrupt.
bool undo_filter(H5Z_filter_t filter, std::vector<std::byte>& bytes, size_t size,
                 size_t number_size);

}  // namespace numtrace::hdf5
