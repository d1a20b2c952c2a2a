#include "inject/torch/abi.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

namespace numtrace::torch {
namespace {

// Large enough for a std::optional<c10::OperatorName>, and so returned through memory.
struct OperatorNameBytes {
  std::array<uint64_t, 16> words;
};

struct CallMethods {
  const char* (*name)(const Call*);
  OperatorNameBytes (*operator_name)(const Call*);
  size_t (*input_count)(const Call*);
  size_t (*output_count)(const Call*);
} call_methods;

template <typename Pointer>
void require_symbol(void* handle, const char* name, Pointer& pointer) {
  if (!find_symbol(handle, name, pointer)) {
    throw std::runtime_error(std::string("libtorch lacks ") + name);
  }
}

void find_callback_symbols(void* cpu) {
  require_symbol(cpu, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
                 library.add_callback);
  require_symbol(cpu, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE",
                 library.add_thread_callback);
  require_symbol(cpu, "_ZN2at14removeCallbackEm", library.remove_callback);
  require_symbol(cpu, "_ZN2at15disableCallbackEm", library.disable_callback);
  require_symbol(cpu, "_ZN2at16reenableCallbackEm", library.enable_callback);
  require_symbol(cpu, "_ZN2at14RecordFunction15currentThreadIdEv", library.thread_id);
  require_symbol(cpu, "_ZNK2at14RecordFunction4nameEv", call_methods.name);
  require_symbol(cpu, "_ZNK2at14RecordFunction13operator_nameEv", call_methods.operator_name);
  require_symbol(cpu, "_ZNK2at14RecordFunction10num_inputsEv", call_methods.input_count);
  require_symbol(cpu, "_ZNK2at14RecordFunction11num_outputsEv", call_methods.output_count);
}

void find_tensor_symbols(void* cpu) {
  require_symbol(cpu, kUndefinedTensorSymbol, library.undefined_tensor);
  require_symbol(cpu, "aoti_torch_get_dim", library.get_dim);
  require_symbol(cpu, "aoti_torch_get_sizes", library.get_sizes);
  require_symbol(cpu, "aoti_torch_get_strides", library.get_strides);
  require_symbol(cpu, "aoti_torch_get_storage_offset", library.get_storage_offset);
  require_symbol(cpu, "aoti_torch_get_dtype", library.get_dtype);
  require_symbol(cpu, "aoti_torch_get_device_type", library.get_device_type);
  require_symbol(cpu, "aoti_torch_get_device_index", library.get_device_index);
}

void find_state_symbols(void* cpu) {
  require_symbol(cpu, "_ZN2at15get_num_threadsEv", library.thread_count);
  require_symbol(cpu, "_ZN2at18in_parallel_regionEv", library.in_parallel_region);
  require_symbol(cpu, "_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE",
                 library.autocast_enabled);
  require_symbol(cpu, "_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE",
                 library.autocast_dtype);
  require_symbol(cpu, "_ZN2at13globalContextEv", library.context);
  if (!find_symbol(cpu, "_ZNK4c10d12ProcessGroup12getGroupNameB5cxx11Ev", library.group_name)) {
    find_symbol(cpu, "_ZNK4c10d12ProcessGroup12getGroupNameEv", library.group_name);
  }
}

// Boxed calls show their callers' whole stack.
std::span<const IValue> last_values(std::span<const IValue> values, size_t count) {
  return values.size() < count ? std::span<const IValue>{} : values.last(count);
}

}  // namespace

void find_library() {
  void* cpu = dlopen("libtorch_cpu.so", RTLD_NOLOAD | RTLD_LAZY);
  if (cpu == nullptr) throw std::runtime_error("libtorch_cpu.so is not loaded");
  find_callback_symbols(cpu);
  find_tensor_symbols(cpu);
  find_state_symbols(cpu);
  if (void* cuda = dlopen("libtorch_cuda.so", RTLD_NOLOAD | RTLD_LAZY)) {
    require_symbol(cuda, "aoti_torch_get_current_cuda_stream", library.current_cuda_stream);
  }
}

const char* Call::name() const { return call_methods.name(this); }

std::optional<std::string> Call::overload() const {
  // Two strings, each of which begins with a pointer to its text, and the optional's flag.
  const OperatorNameBytes bytes = call_methods.operator_name(this);
  if (!field_at<bool>(&bytes, 2 * object_layout.string_size)) return std::nullopt;
  return field_at<const char*>(&bytes, object_layout.string_size);
}

std::span<const IValue> Call::inputs() const {
  return last_values({field_at<const IValue*>(this, object_layout.call_inputs),
                      field_at<size_t>(this, object_layout.call_inputs + sizeof(void*))},
                     call_methods.input_count(this));
}

std::span<const IValue> Call::outputs() const {
  return last_values(IValue::vector_at(this, object_layout.call_outputs), declared_outputs());
}

size_t Call::declared_outputs() const { return call_methods.output_count(this); }

// The kernel does the reading, and reports a bad address instead of raising a signal.
std::string read_memory(const void* address, size_t size) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return {};
  std::string bytes(size, '\0');
  const auto wanted = static_cast<ssize_t>(size);
  if (write(ends[1], address, size) != wanted || read(ends[0], bytes.data(), size) != wanted) {
    bytes.clear();
  }
  for (const int end : ends) close(end);
  return bytes;
}

}  // namespace numtrace::torch
