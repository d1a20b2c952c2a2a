#include "collector/hdf5/filters.h"

#include <libdeflate.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

namespace numtrace::hdf5 {
namespace {

std::vector<std::byte>& spare_buffer(size_t size) {
  thread_local std::vector<std::byte> buffer;
  buffer.resize(size);
  return buffer;
}

// HDF5 sums big-endian words. Modulo 65535, swapping the bytes of each swaps those of the sums.
bool strip_checksum(std::vector<std::byte>& bytes) {
  constexpr uint64_t kModulus = 65535;
  uint32_t stored = 0;
  if (bytes.size() < sizeof stored) return false;
  const size_t size = bytes.size() - sizeof stored;
  std::memcpy(&stored, bytes.data() + size, sizeof stored);
  bytes[size] = std::byte{0};  // Completes an odd last word.
  uint64_t sum = 0;
  uint64_t sum_of_sums = 0;
  for (size_t at = 0; at < size; at += 2) {
    uint16_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    sum += word;
    sum_of_sums += sum;
  }
  bytes.resize(size);
  return sum % kModulus * 256 % kModulus == (stored & 0xffffU) % kModulus &&
         sum_of_sums % kModulus * 256 % kModulus == (stored >> 16U) % kModulus;
}

bool inflate_chunk(std::vector<std::byte>& bytes, size_t size) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  auto& inflated = spare_buffer(size + sizeof(uint32_t));  // The checksum may lie inside.
  size_t actual = 0;
  if (libdeflate_zlib_decompress(inflater.get(), bytes.data(), bytes.size(), inflated.data(),
                                 inflated.size(), &actual) != LIBDEFLATE_SUCCESS) {
    return false;
  }
  inflated.resize(actual);
  bytes.swap(inflated);
  return true;
}

template <size_t kSize>
void unshuffle_numbers(const std::byte* __restrict planes, std::byte* __restrict numbers,
                       size_t count) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t plane = 0; plane < kSize; ++plane) {
      numbers[i * kSize + plane] = planes[plane * count + i];
    }
  }
}

bool unshuffle(std::vector<std::byte>& bytes, size_t number_size) {
  if (number_size == 1) return true;
  if (bytes.size() % number_size != 0) return false;
  auto& numbers = spare_buffer(bytes.size());
  const auto run = number_size == 2   ? unshuffle_numbers<2>
                   : number_size == 4 ? unshuffle_numbers<4>
                                      : unshuffle_numbers<8>;
  run(bytes.data(), numbers.data(), bytes.size() / number_size);
  bytes.swap(numbers);
  return true;
}

}  // namespace

bool undo_filter(H5Z_filter_t filter, std::vector<std::byte>& bytes, size_t size,
                 size_t number_size) {
  if (filter == H5Z_FILTER_FLETCHER32) return strip_checksum(bytes);
  if (filter == H5Z_FILTER_DEFLATE) return inflate_chunk(bytes, size);
  return filter == H5Z_FILTER_SHUFFLE && unshuffle(bytes, number_size);
}

}  // namespace numtrace::hdf5
