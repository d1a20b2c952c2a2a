// The runtime's calls for memory.

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tests/fake_gpu/runtime/runtime.h"

using namespace fake_gpu;

namespace {

constexpr size_t kPage = 4096;
constexpr size_t kDeviceBytes = size_t{8} << 30U;

std::mutex pinned_mutex;
auto& pinned_sizes = *new std::map<CUdeviceptr, size_t>;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

cudaMemoryType memory_type(const void* pointer) {
  const CUdeviceptr address = address_of(pointer);
  CUdeviceptr same = 0;
  if (cuPointerGetAttribute(&same, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address) == CUDA_SUCCESS) {
    return cudaMemoryTypeDevice;
  }
  const std::lock_guard lock(pinned_mutex);
  const auto block = std::make_reverse_iterator(pinned_sizes.upper_bound(address));
  const bool is_pinned = block != pinned_sizes.rend() && address < block->first + block->second;
  return is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered;
}

// Pageable memory may be reused as soon as the call returns, so its bytes are taken at once.
CUresult copy_from_pageable(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  const auto* first = static_cast<const char*>(from);
  const auto staged = std::make_shared<std::vector<char>>(first, first + bytes);
  const CUresult result = cuMemcpyHtoDAsync(address_of(to), staged->data(), bytes, stream);
  stand_in::submit(stream, [staged] { return true; });
  return result;
}

CUresult copy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  const cudaMemoryType source = memory_type(from);
  const cudaMemoryType target = memory_type(to);
  if (source == cudaMemoryTypeUnregistered) return copy_from_pageable(to, from, bytes, stream);
  if (source == cudaMemoryTypeHost) return cuMemcpyHtoDAsync(address_of(to), from, bytes, stream);
  if (target == cudaMemoryTypeDevice) {
    return cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream);
  }
  const CUresult result = cuMemcpyDtoHAsync(to, address_of(from), bytes, stream);
  return result != CUDA_SUCCESS || target == cudaMemoryTypeHost ? result
                                                                : cuStreamSynchronize(stream);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return IN_CONTEXT(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes));
}

cudaError_t cudaFree(void* pointer) {
  return IN_CONTEXT(pointer != nullptr ? cuMemFree(address_of(pointer)) : CUDA_SUCCESS);
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return IN_CONTEXT(cuMemAllocAsync(reinterpret_cast<CUdeviceptr*>(pointer), bytes, stream));
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return IN_CONTEXT(cuMemFreeAsync(address_of(pointer), stream));
}

// Memory is never reused, so a pool has nothing to be set.
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int /*device*/) {
  *pool = nullptr;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*name*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, size_t /*kept*/) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kDeviceBytes;
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  const cudaError_t error = IN_CONTEXT(cuMemHostRegister(pointer, bytes, flags));
  const std::lock_guard lock(pinned_mutex);
  pinned_sizes[address_of(pointer)] = bytes;
  return error;
}

cudaError_t cudaHostUnregister(void* pointer) {
  const cudaError_t error = cudaDeviceSynchronize();
  const std::lock_guard lock(pinned_mutex);
  pinned_sizes.erase(address_of(pointer));
  return error;
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  *pointer = std::aligned_alloc(kPage, (bytes / kPage + 1) * kPage);
  return cudaHostRegister(*pointer, bytes, 0);
}

cudaError_t cudaFreeHost(void* pointer) {
  const cudaError_t error = cudaHostUnregister(pointer);
  std::free(pointer);
  return error;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  cuInit(0);
  *attributes = {};
  attributes->type = memory_type(pointer);
  attributes->device = current_device;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return IN_CONTEXT(copy(to, from, bytes, stream));
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream) {
  return IN_CONTEXT(cuMemsetD8Async(address_of(pointer), value, bytes, stream));
}

cudaError_t cudaMemset(void* pointer, int value, size_t bytes) {
  return IN_CONTEXT(cuMemsetD8(address_of(pointer), value, bytes));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
