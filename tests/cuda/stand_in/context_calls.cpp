// The stand-in driver's calls for devices, contexts and memory.

#include <sys/mman.h>

#include <cstdio>
#include <cstring>

#include "tests/cuda/stand_in/call.h"

using namespace stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int* version) {
  STAND_IN_CALL(cuDriverGetVersion, nothing, (version), *version = CUDA_VERSION);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  STAND_IN_CALL(cuDeviceGet, nothing, (device, ordinal), {
    if (ordinal != 0) return CUDA_ERROR_INVALID_DEVICE;
    *device = 0;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  STAND_IN_CALL(cuDeviceGetName, nothing, (name, length, device),
                std::snprintf(name, length, "stand-in, not a GPU"));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  STAND_IN_CALL(cuDevicePrimaryCtxGetState, nothing, (device, flags, active),
                *active = static_cast<int>(machine.context_active));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  STAND_IN_CALL(cuDevicePrimaryCtxRetain, nothing, (context, device), {
    machine.context_active = true;
    *context = the_context();
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  STAND_IN_CALL(cuDevicePrimaryCtxRelease_v2, nothing, (device), {});
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  STAND_IN_CALL(cuDevicePrimaryCtxReset_v2, nothing, (device), {
    machine.mutex.unlock();
    announce_context_end();
    machine.mutex.lock();
    machine.end_context();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  STAND_IN_CALL(cuCtxGetCurrent, nothing, (context),
                *context = context_stack.empty() ? nullptr : context_stack.back());
}

CUresult cuCtxGetDevice(CUdevice* device) {
  STAND_IN_CALL(cuCtxGetDevice, nothing, (device), {
    if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    *device = 0;
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  STAND_IN_CALL(cuCtxGetId, nothing, (context, id), {
    if (!machine.context_active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *id = machine.context_id;
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  STAND_IN_CALL(cuCtxPushCurrent_v2, nothing, (context), context_stack.push_back(context));
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  STAND_IN_CALL(cuCtxPopCurrent_v2, nothing, (context), {
    if (context_stack.empty()) violation("a context was popped that was not pushed");
    *context = context_stack.back();
    context_stack.pop_back();
  });
}

CUresult cuCtxSynchronize() {
  return traced(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr, Needs::context,
                [](Machine& machine) { return machine.synchronize(nullptr); });
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  const bool refused =
      is_switched_on("no_memory") && is_injected_library(__builtin_return_address(0));
  STAND_IN_CALL(cuMemAlloc_v2, context, (address, bytes), {
    machine.require_quiet("cuMemAlloc");
    if (refused) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = machine.allocate(bytes);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  STAND_IN_CALL(cuMemFree_v2, context, (address), {
    machine.require_quiet("cuMemFree");
    machine.run();
    machine.release(address);
  });
}

// Like the driver's, it succeeds on a pointer that it does not know.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                                CUdeviceptr address) {
  STAND_IN_CALL(cuPointerGetAttributes, nothing, (count, attributes, answers, address), {
    const auto block = std::make_reverse_iterator(machine.allocations.upper_bound(address));
    const bool known =
        block != machine.allocations.rend() && address < block->first + block->second;
    for (unsigned i = 0; i < count; ++i) {
      if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
        *static_cast<CUdeviceptr*>(answers[i]) = known ? address : 0;
      } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
        *static_cast<int*>(answers[i]) = known ? 0 : CU_DEVICE_INVALID;
      } else {
        return CUDA_ERROR_INVALID_VALUE;
      }
    }
  });
}

CUresult cuMemHostRegister_v2(void* host, size_t bytes, unsigned flags) {
  STAND_IN_CALL(cuMemHostRegister_v2, context, (host, bytes, flags),
                machine.require_quiet("cuMemHostRegister"));
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* host, unsigned flags) {
  STAND_IN_CALL(cuMemHostGetDevicePointer_v2, context, (address, host, flags),
                *address = reinterpret_cast<CUdeviceptr>(host));
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  STAND_IN_CALL(cuMemAddressReserve, nothing, (address, bytes, alignment, hint, flags),
                *address = reinterpret_cast<CUdeviceptr>(
                    mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle memory, unsigned long long flags) {
  STAND_IN_CALL(cuMemMap, context, (address, bytes, offset, memory, flags), {});
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  STAND_IN_CALL(cuMemSetAccess, context, (address, bytes, access, count),
                mprotect(host_pointer(address), bytes, PROT_READ | PROT_WRITE));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  STAND_IN_CALL(cuMemUnmap, context, (address, bytes),
                mprotect(host_pointer(address), bytes, PROT_NONE));
}

namespace {

Work copy_work(void* to, const void* from, size_t bytes) {
  return [=] {
    std::memcpy(to, from, bytes);
    return true;
  };
}

CUresult copy_and_wait(Machine& machine, void* to, const void* from, size_t bytes) {
  CUstream legacy = nullptr;
  machine.submit(legacy, copy_work(to, from, bytes));
  return machine.synchronize(&legacy);
}

}  // namespace

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t bytes) {
  STAND_IN_CALL(cuMemcpyHtoD_v2, context, (to, from, bytes),
                return copy_and_wait(machine, host_pointer(to), from, bytes));
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t bytes) {
  STAND_IN_CALL(cuMemcpyDtoH_v2, context, (to, from, bytes),
                return copy_and_wait(machine, to, host_pointer(from), bytes));
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  STAND_IN_CALL(cuMemcpyDtoHAsync_v2, context, (to, from, bytes, stream),
                machine.submit(stream, copy_work(to, host_pointer(from), bytes)));
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  STAND_IN_CALL(cuMemcpyHtoDAsync_v2, context, (to, from, bytes, stream),
                machine.submit(stream, copy_work(host_pointer(to), from, bytes)));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  STAND_IN_CALL(cuMemcpyDtoDAsync_v2, context, (to, from, bytes, stream),
                machine.submit(stream, copy_work(host_pointer(to), host_pointer(from), bytes)));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  STAND_IN_CALL(cuMemsetD8Async, context, (to, value, bytes, stream), machine.submit(stream, [=] {
    std::memset(host_pointer(to), value, bytes);
    return true;
  }));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
