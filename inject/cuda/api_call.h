#pragma once

// What the driver calls that we follow mean, whichever version of them a program uses.

#include <cuda.h>

#include <cstdint>
#include <string_view>

#include "trace/records.h"

namespace numtrace::cuda {

enum class Action : uint8_t {
  work,  // A kernel, a copy or a memset.
  allocate,
  map,  // Not accessible yet.
  set_access,
  free,
  unload,
  synchronize,
  synchronize_stream,
  destroy_stream,
  destroy_context,
  begin_capture,
  begin_foreign_capture,  // Into a graph that holds other nodes.
  end_capture,
  record_event,
  wait_event,
  clone_graph,
  derive_graph,  // An instance is made from a graph, or updated from one.
  edit_graph,
  edit_node,  // Of a graph that the call does not name.
  destroy_graph,
  launch_graph,
};

// The fields that an action has no use for are zero.
struct ApiCall {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  Launch launch;  // Without its ids.
  CUfunction function = nullptr;
  const char* symbol = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  uint64_t address = 0;  // Written, allocated or freed.
  uint64_t source = 0;
  uint64_t bytes = 0;
  const void* handle = nullptr;  // The graph, event or context that the call makes or acts on,
  const void* origin = nullptr;  // and the graph that it is made from.
  const CUmemAccessDesc* access = nullptr;
  size_t access_count = 0;
  bool managed = false;
};

struct ApiFunction {
  std::string_view name;  // Without version or suffix.
  Action action;
  // Reads results only if `succeeded`.
  void (*decode)(const void* parameters, bool succeeded, ApiCall& call);
  bool per_thread_stream;  // What a null stream means.
};

// By the name that CUPTI gives a callback id; `decode` is null for a call that we do not follow.
// `name` must outlive the result.
ApiFunction find_api_function(std::string_view name);

}  // namespace numtrace::cuda
