// The runtime's calls for streams, events and graphs.

#include "tests/fake_gpu/runtime/runtime.h"

using namespace fake_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return IN_CONTEXT(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return IN_CONTEXT(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamGetPriority(cudaStream_t /*stream*/, int* priority) {
  *priority = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return IN_CONTEXT(cuStreamDestroy(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return IN_CONTEXT(cuStreamQuery(stream)); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return IN_CONTEXT(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return IN_CONTEXT(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return IN_CONTEXT(cuEventCreate(event, 0)); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return IN_CONTEXT(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return WITH_DRIVER(cuEventDestroy(event)); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return WITH_DRIVER(cuEventQuery(event)); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return WITH_DRIVER(cuEventSynchronize(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return IN_CONTEXT(cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return IN_CONTEXT(cuEventRecord(event, stream));
}

// Everything takes equally long, so autotuners choose alike in each run, and so long that they
// repeat a kernel only a few times.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  *milliseconds = 1000;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return WITH_DRIVER(
      cuThreadExchangeStreamCaptureMode(reinterpret_cast<CUstreamCaptureMode*>(mode)));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return IN_CONTEXT(cuStreamIsCapturing(stream, reinterpret_cast<CUstreamCaptureStatus*>(status)));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** /*dependencies*/,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     size_t* dependency_count) {
  const stand_in::Capture capture = stand_in::capture_of(stream);
  if (id != nullptr) *id = capture.id;
  if (graph != nullptr) *graph = capture.graph;
  if (dependency_count != nullptr) *dependency_count = 0;
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return IN_CONTEXT(cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return IN_CONTEXT(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return IN_CONTEXT(cuGraphGetNodes(graph, nodes, count));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph,
                                 unsigned long long flags) {
  return IN_CONTEXT(cuGraphInstantiateWithFlags(instance, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(instance, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return IN_CONTEXT(cuGraphLaunch(instance, stream));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return IN_CONTEXT(cuGraphDestroy(graph)); }

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return IN_CONTEXT(cuGraphExecDestroy(instance));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
