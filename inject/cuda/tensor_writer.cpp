#include "inject/cuda/tensor_writer.h"

#include <vector>

#include "inject/recorder/substitution.h"

namespace numtrace::cuda {

void write_tensor(const Operand& tensor, CUstream stream, std::span<const std::byte> elements) {
  const TensorLayout& layout = *tensor.layout;
  const OwnCalls own;
  const CurrentContext current(context_of_device(layout.row.device_index));
  const auto address = reinterpret_cast<CUdeviceptr>(tensor.data);
  std::vector<std::byte> span(layout.region.end);
  const auto complete = [&](CUresult started) {
    check(started, "replacing a tensor");
    check(driver().stream_synchronize(stream), "replacing a tensor");
  };
  // What lies between a view's elements belongs to other tensors.
  if (layout.region.period != 0) {
    complete(driver().copy_to_host_async(span.data(), address, span.size(), stream));
  }
  scatter_elements(layout.view(span.data()), elements);
  complete(driver().copy_to_device_async(address, span.data(), span.size(), stream));
}

}  // namespace numtrace::cuda
