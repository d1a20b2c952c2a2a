// The stand-in driver's calls for modules and launches.

#include <cstring>

#include "tests/cuda/stand_in/call.h"

using namespace stand_in;

namespace {

struct Module {
  bool is_fatbin;  // numtrace's. Any other image stands for the test programs' kernels.
};

Kernel& kernel_of(void* handle) { return *static_cast<Kernel*>(handle); }

CUresult describe_parameter(const Kernel& kernel, bool as_library_kernel, size_t index,
                            size_t* offset, size_t* size) {
  if (kernel.is_library_kernel != as_library_kernel) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= kernel.parameter_sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = kernel.offset(index);
  *size = kernel.parameter_sizes[index];
  return CUDA_SUCCESS;
}

CUresult tell_name(const Kernel& kernel, bool as_library_kernel, const char** name) {
  if (kernel.is_library_kernel != as_library_kernel) return CUDA_ERROR_INVALID_HANDLE;
  *name = kernel.symbol.c_str();
  return CUDA_SUCCESS;
}

// The arguments are frozen now: the caller's may be gone by the time the kernel runs.
template <class Shape>
CUresult queue_kernel(Machine& machine, const Shape& shape, CUstream stream, CUfunction function,
                      void** parameters, void** extra) {
  const Kernel& kernel = kernel_of(function);
  if (!kernel.loaded) violation("a kernel was left to be loaded by its launch");
  if (kernel.context_id != machine.context_id) violation("a kernel of a dead context was launched");
  if (shape.gridDimX == 0) return CUDA_ERROR_INVALID_VALUE;
  std::vector<char> arguments(kernel.offset(kernel.parameter_sizes.size()));
  for (size_t i = 0; parameters != nullptr && i < kernel.parameter_sizes.size(); ++i) {
    std::memcpy(&arguments[kernel.offset(i)], parameters[i], kernel.parameter_sizes[i]);
  }
  if (extra != nullptr) std::memcpy(arguments.data(), extra[1], arguments.size());
  if (kernel.symbol.starts_with("nccl") && !machine.stream(stream).capture) {
    machine.collective_blocked = !machine.peer_arrived;
  }
  machine.submit(stream, [&kernel, arguments = std::move(arguments), blocks = shape.gridDimX,
                          threads = shape.blockDimX] {
    return kernel.run(arguments.data(), blocks, threads);
  });
  return CUDA_SUCCESS;
}

template <class Parameters>
CUresult traced_launch(CUpti_CallbackId id, const Parameters& p, CUstream stream) {
  const auto body = [&](Machine& machine) {
    return queue_kernel(machine, p, stream, p.f, p.kernelParams, p.extra);
  };
  return traced(id, &p, Needs::context, body, kernel_of(p.f).symbol.c_str());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  STAND_IN_CALL(cuModuleLoadData, context, (module, image), {
    machine.require_quiet("cuModuleLoadData");
    *module =
        reinterpret_cast<CUmodule>(new Module{std::memcmp(image, "\x50\xED\x55\xBA", 4) == 0});
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  STAND_IN_CALL(cuModuleGetFunction, context, (function, module, name), {
    Kernel kernel = reinterpret_cast<Module*>(module)->is_fatbin ? fingerprint_kernel(name)
                                                                 : program_kernel(name);
    if (kernel.symbol.empty()) return CUDA_ERROR_NOT_FOUND;
    kernel.context_id = machine.context_id;
    *function = reinterpret_cast<CUfunction>(new Kernel(kernel));
  });
}

CUresult cuLibraryGetKernel(CUkernel* handle, CUlibrary library, const char* name) {
  STAND_IN_CALL(cuLibraryGetKernel, context, (handle, library, name), {
    auto* kernel = new Kernel(program_kernel(name));
    kernel->is_library_kernel = true;
    kernel->context_id = machine.context_id;
    *handle = reinterpret_cast<CUkernel>(kernel);
  });
}

CUresult cuFuncLoad(CUfunction function) {
  STAND_IN_CALL(cuFuncLoad, context, (function), {
    machine.require_quiet("cuFuncLoad");
    kernel_of(function).loaded = true;
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  STAND_IN_CALL(cuFuncGetName, nothing, (name, function),
                return tell_name(kernel_of(function), false, name));
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  STAND_IN_CALL(cuKernelGetName, nothing, (name, kernel),
                return tell_name(kernel_of(kernel), true, name));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  STAND_IN_CALL(cuFuncGetParamInfo, nothing, (function, index, offset, size),
                return describe_parameter(kernel_of(function), false, index, offset, size));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  STAND_IN_CALL(cuKernelGetParamInfo, nothing, (kernel, index, offset, size),
                return describe_parameter(kernel_of(kernel), true, index, offset, size));
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void** parameters, void** extra) {
  const cuLaunchKernel_params p{function, gx,     gy,     gz,         bx,   by,
                                bz,       shared, stream, parameters, extra};
  return traced_launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, p, stream);
}

extern "C" CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                        unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                        CUstream stream, void** parameters, void** extra) {
  const cuLaunchKernel_ptsz_params p{function, gx,     gy,     gz,         bx,   by,
                                     bz,       shared, stream, parameters, extra};
  return traced_launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, p,
                       stream == nullptr ? CU_STREAM_PER_THREAD : stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  const cuLaunchKernelEx_params p{config, function, parameters, extra};
  const auto body = [&](Machine& machine) {
    return queue_kernel(machine, *config, config->hStream, function, parameters, extra);
  };
  return traced(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &p, Needs::context, body,
                kernel_of(function).symbol.c_str());
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
