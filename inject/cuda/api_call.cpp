#include "inject/cuda/api_call.h"

#include <cupti.h>

#include <algorithm>
#include <array>

#include "util/glob.h"
#include "util/symbol.h"

namespace numtrace::cuda {
namespace {

// NVIDIA gives a field the same name in each struct that has it, which these templates rely on.

template <class Shape>
void decode_shape(const Shape& shape, ApiCall& call) {
  call.launch = {.grid_x = shape.gridDimX,
                 .grid_y = shape.gridDimY,
                 .grid_z = shape.gridDimZ,
                 .block_x = shape.blockDimX,
                 .block_y = shape.blockDimY,
                 .block_z = shape.blockDimZ,
                 .shared_bytes = shape.sharedMemBytes};
  call.stream = shape.hStream;
}

template <class P>
void decode_kernel(const P& p, ApiCall& call) {
  call.function = p.f;
  call.parameters = p.kernelParams;
  if constexpr (requires { p.extra; }) call.extra = p.extra;
  if constexpr (requires { p.config; }) {
    if (p.config != nullptr) decode_shape(*p.config, call);
  } else {
    decode_shape(p, call);
  }
}

template <class P>
void decode_copy(const P& p, ApiCall& call) {
  call.launch.kind = LaunchKind::copy;
  if constexpr (requires { p.pCopy; }) {
    if (p.pCopy == nullptr) return;
    const auto& copy = *p.pCopy;
    const auto is_linear = [](CUmemorytype type) {
      return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED;
    };
    if (is_linear(copy.dstMemoryType)) call.address = copy.dstDevice;
    if (is_linear(copy.srcMemoryType)) call.source = copy.srcDevice;
    call.launch.bytes = copy.WidthInBytes * copy.Height;
    if constexpr (requires { copy.Depth; }) call.launch.bytes *= copy.Depth;
  } else {
    call.launch.bytes = p.ByteCount;
    if constexpr (requires { p.dst; }) call.address = p.dst;
    if constexpr (requires { p.src; }) call.source = p.src;
    if constexpr (requires { p.dstDevice; }) call.address = p.dstDevice;
    if constexpr (requires { p.srcDevice; }) call.source = p.srcDevice;
  }
}

template <class P>
void decode_memset(const P& p, ApiCall& call) {
  call.launch.kind = LaunchKind::memset;
  call.address = p.dstDevice;
  if constexpr (requires { p.N; }) {
    call.launch.bytes = p.N;
  } else {
    call.launch.bytes = p.Width * p.Height;
  }
  if constexpr (requires { p.us; }) call.launch.bytes *= sizeof p.us;
  if constexpr (requires { p.ui; }) call.launch.bytes *= sizeof p.ui;
}

template <class P>
void decode_allocation(const P& p, ApiCall& call) {
  call.address = *p.dptr;
  call.managed = std::is_same_v<P, cuMemAllocManaged_params>;
  if constexpr (requires { p.bytesize; }) {
    call.bytes = p.bytesize;
  } else {
    call.bytes = *p.pPitch * p.Height;
  }
}

template <class P>
void decode_range(const P& p, ApiCall& call) {
  if constexpr (requires { p.dptr; }) {
    call.address = p.dptr;
  } else {
    call.address = p.ptr;
    call.bytes = p.size;
  }
  if constexpr (requires { p.desc; }) {
    call.access = p.desc;
    call.access_count = p.count;
  }
}

template <class P>
void decode_handles(const P& p, bool succeeded, ApiCall& call) {
  if constexpr (requires { p.hEvent; }) call.handle = p.hEvent;
  if constexpr (requires { p.hGraphExec; }) call.handle = p.hGraphExec;
  if constexpr (requires { p.hGraph; }) call.origin = p.hGraph;
  if constexpr (requires { p.originalGraph; }) call.origin = p.originalGraph;
  if (!succeeded) return;
  if constexpr (requires { p.phGraph; }) call.handle = p.phGraph != nullptr ? *p.phGraph : nullptr;
  if constexpr (requires { p.phGraphExec; }) call.handle = *p.phGraphExec;
  if constexpr (requires { p.phGraphClone; }) call.handle = *p.phGraphClone;
}

template <class P, Action kAction>
void decode_call(const void* parameters, bool succeeded, ApiCall& call) {
  const P& p = *static_cast<const P*>(parameters);
  if constexpr (requires { p.hStream; }) call.stream = p.hStream;
  if constexpr (kAction == Action::allocate) {
    if (succeeded) decode_allocation(p, call);
  } else if constexpr (kAction >= Action::map && kAction <= Action::free) {
    decode_range(p, call);
  } else if constexpr (kAction != Action::work) {
    decode_handles(p, succeeded, call);
  } else if constexpr (requires { p.f; }) {
    decode_kernel(p, call);
  } else if constexpr (
      requires { p.ByteCount; } || requires { p.pCopy; }) {
    decode_copy(p, call);
  } else {
    decode_memset(p, call);
  }
}

void decode_nothing(const void* /*parameters*/, bool /*succeeded*/, ApiCall& /*call*/) {}

template <LaunchKind kKind>
void decode_kind(const void* /*parameters*/, bool /*succeeded*/, ApiCall& call) {
  call.launch.kind = kKind;
}

template <size_t kIndex>
void decode_handle(const void* parameters, bool /*succeeded*/, ApiCall& call) {
  call.handle = field_at<const void*>(parameters, kIndex * sizeof(void*));
}

struct ApiRule {
  std::string_view glob;
  Action action;
  decltype(ApiFunction::decode) decode;
};

// clang-format off
#define CALL(name, action) {#name, Action::action, decode_call<name##_params, Action::action>}
// The first that matches counts.
constexpr auto kApiRules = std::to_array<ApiRule>({
    CALL(cuLaunchKernel, work), CALL(cuLaunchKernelEx, work), CALL(cuLaunchCooperativeKernel, work),
    CALL(cuMemcpy, work), CALL(cuMemcpyAsync, work),
    CALL(cuMemcpyPeer, work), CALL(cuMemcpyPeerAsync, work),
    CALL(cuMemcpyHtoD_v2, work), CALL(cuMemcpyHtoDAsync_v2, work),
    CALL(cuMemcpyDtoH_v2, work), CALL(cuMemcpyDtoHAsync_v2, work),
    CALL(cuMemcpyDtoD_v2, work), CALL(cuMemcpyDtoDAsync_v2, work),
    CALL(cuMemcpy2D_v2, work), CALL(cuMemcpy2DUnaligned_v2, work), CALL(cuMemcpy2DAsync_v2, work),
    CALL(cuMemcpy3D_v2, work), CALL(cuMemcpy3DAsync_v2, work),
    CALL(cuMemcpy3DPeer, work), CALL(cuMemcpy3DPeerAsync, work),
    CALL(cuMemsetD8_v2, work), CALL(cuMemsetD8Async, work),
    CALL(cuMemsetD16_v2, work), CALL(cuMemsetD16Async, work),
    CALL(cuMemsetD32_v2, work), CALL(cuMemsetD32Async, work),
    CALL(cuMemsetD2D8_v2, work), CALL(cuMemsetD2D8Async, work),
    CALL(cuMemsetD2D16_v2, work), CALL(cuMemsetD2D16Async, work),
    CALL(cuMemsetD2D32_v2, work), CALL(cuMemsetD2D32Async, work),
    // Legacy calls, batches and whatever later drivers add are recorded by name only.
    {"cuLaunchHostFunc*", Action::work, nullptr},
    {"cuLaunch*", Action::work, decode_kind<LaunchKind::kernel>},
    {"cuMemcpy*", Action::work, decode_kind<LaunchKind::copy>},
    {"cuMemBatchDecompress*", Action::work, decode_kind<LaunchKind::copy>},
    {"cuMemset*", Action::work, decode_kind<LaunchKind::memset>},

    CALL(cuMemAlloc_v2, allocate), CALL(cuMemAllocPitch_v2, allocate),
    CALL(cuMemAllocManaged, allocate), CALL(cuMemAllocAsync, allocate),
    CALL(cuMemAllocFromPoolAsync, allocate),
    CALL(cuMemMap, map), CALL(cuMemSetAccess, set_access),
    CALL(cuMemFree_v2, free), CALL(cuMemFreeAsync, free), CALL(cuMemUnmap, free),
    CALL(cuIpcCloseMemHandle, free),
    {"cuModuleUnload", Action::unload, decode_nothing},
    {"cuLibraryUnload", Action::unload, decode_nothing},

    {"cuCtxSynchronize*", Action::synchronize, decode_nothing},
    CALL(cuStreamSynchronize, synchronize_stream),
    {"cuEventSynchronize", Action::synchronize, decode_nothing},
    CALL(cuStreamDestroy_v2, destroy_stream),
    {"cuCtxDestroy*", Action::destroy_context, decode_handle<0>},
    {"cuDevicePrimaryCtxReset*", Action::destroy_context, decode_nothing},

    CALL(cuStreamBeginCapture, begin_capture), CALL(cuStreamBeginCapture_v2, begin_capture),
    CALL(cuStreamBeginCaptureToGraph, begin_foreign_capture), CALL(cuStreamEndCapture, end_capture),
    CALL(cuEventRecord, record_event), CALL(cuEventRecordWithFlags, record_event),
    CALL(cuStreamWaitEvent, wait_event),
    CALL(cuGraphInstantiate, derive_graph), CALL(cuGraphInstantiate_v2, derive_graph),
    CALL(cuGraphInstantiateWithFlags, derive_graph),
    CALL(cuGraphInstantiateWithParams, derive_graph), CALL(cuGraphClone, clone_graph),
    CALL(cuGraphExecUpdate, derive_graph), CALL(cuGraphExecUpdate_v2, derive_graph),
    CALL(cuGraphLaunch, launch_graph),
    {"cuGraphDestroy", Action::destroy_graph, decode_handle<0>},
    {"cuGraphExecDestroy", Action::destroy_graph, decode_handle<0>},
    {"cuGraphExec*NodeSetParams", Action::edit_graph, decode_handle<0>},
    {"cuGraphExec*NodeSetParams_v2", Action::edit_graph, decode_handle<0>},
    {"cuGraphNodeSetEnabled", Action::edit_graph, decode_handle<0>},
    {"cuGraphAddKernelNode*", Action::edit_graph, decode_handle<1>},
    {"cuGraphAddMem*", Action::edit_graph, decode_handle<1>},
    {"cuGraphAddChildGraphNode", Action::edit_graph, decode_handle<1>},
    {"cuGraphAddNode*", Action::edit_graph, decode_handle<1>},
    {"cuGraph*NodeSetParams", Action::edit_node, decode_nothing},
    {"cuGraph*NodeSetParams_v2", Action::edit_node, decode_nothing},
    {"cuGraphDestroyNode", Action::edit_node, decode_nothing},
});
#undef CALL
// clang-format on

}  // namespace

ApiFunction find_api_function(std::string_view name) {
  const bool per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  if (per_thread) name = name.substr(0, name.rfind('_'));
  const auto* rule = std::ranges::find_if(
      kApiRules, [&](const ApiRule& each) { return glob_matches(each.glob, name); });
  if (rule == kApiRules.end()) return {};
  return {name.substr(0, name.find('_')), rule->action, rule->decode, per_thread};
}

}  // namespace numtrace::cuda
