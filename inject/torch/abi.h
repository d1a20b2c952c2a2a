#pragma once

// libtorch without its headers. No std::string or exception crosses the boundary, so one binary
// serves every version and both of libstdc++'s string ABIs.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/dtype.h"
#include "util/symbol.h"

namespace numtrace::torch {

// Byte offsets, tags and masks, found and checked at start-up by _numtrace/torch_layout.py.
struct ObjectLayout {
  // at::RecordFunction
  int64_t call_inputs;
  int64_t call_outputs;
  int64_t call_sequence;
  int64_t call_forward_thread;
  // c10::IValue
  int64_t tag_tensor;
  int64_t tag_double;
  int64_t tag_complex;
  int64_t tag_int;
  int64_t tag_bool;
  int64_t tag_string;
  int64_t tag_list;
  int64_t tag_device;
  int64_t tag_none;
  int64_t string_size;  // sizeof(std::string)
  // c10::TensorImpl and c10::StorageImpl
  int64_t tensor_keys;
  int64_t storage_bytes;
  int64_t storage_resizable;
  // c10::DispatchKeySet
  int64_t dense_key;
  int64_t cuda_key;
  int64_t wrapper_keys;  // Tensors that stand for others, or for nothing.
  int64_t no_data_keys;  // Dense tensors without elements of their own.
  int64_t conjugate_key;
  int64_t negative_key;
  int64_t host_autocast_key;
  int64_t cuda_autocast_key;
  // at::Context
  int64_t context_settings;
  // The address of torch._C.TensorBase, and where its instances hold their c10::TensorImpl.
  int64_t python_type;
  int64_t python_tensor;
};

inline ObjectLayout object_layout{};

// Where the members of a class derived from c10::intrusive_ptr_target begin.
inline constexpr size_t kFirstMember = 16;

struct ScalarType {
  std::string name;
  std::optional<DType> dtype;
};

// By c10::ScalarType.
inline std::vector<ScalarType> scalar_types;

// A c10::TensorImpl*. Its address serves as an AtenTensorHandle.
using TensorPointer = const void*;

struct IValue {
  [[nodiscard]] bool is(int64_t wanted) const { return tag == wanted; }
  template <typename Payload>
  [[nodiscard]] Payload as() const {
    return field_at<Payload>(&payload, 0);
  }
  [[nodiscard]] std::span<const IValue> list() const {
    return vector_at(as<void*>(), kFirstMember);
  }
  [[nodiscard]] const char* string() const {
    return field_at<const char*>(as<void*>(), kFirstMember);
  }

  static std::span<const IValue> vector_at(const void* object, size_t offset) {
    return {field_at<const IValue*>(object, offset),
            field_at<const IValue*>(object, offset + sizeof(void*))};
  }

  uint64_t payload;
  uint32_t tag;
};

// An at::RecordFunction: one call of an operator, an autograd node or a user's range.
class Call {
 public:
  Call() = delete;

  [[nodiscard]] const char* name() const;
  // Nothing if this is no operator. It leaks a little, so ask once for each operator.
  [[nodiscard]] std::optional<std::string> overload() const;
  // Operators only. Inputs are valid at the start; there are no outputs after an exception.
  [[nodiscard]] std::span<const IValue> inputs() const;
  [[nodiscard]] std::span<const IValue> outputs() const;
  [[nodiscard]] size_t declared_outputs() const;
  [[nodiscard]] int64_t sequence() const {
    return field_at<int64_t>(this, object_layout.call_sequence);
  }
  [[nodiscard]] uint64_t forward_thread() const {
    return field_at<uint64_t>(this, object_layout.call_forward_thread);
  }
};

enum class CallKind : uint8_t { function = 0, backward = 1, user = 7 };

// at::RecordFunctionCallback
struct Callback {
  // Stands for a null std::unique_ptr, which is returned through memory.
  using Context = std::unique_ptr<char>;
  using Start = Context (*)(const Call&);
  using End = void (*)(const Call&, void*);

  Callback(CallKind kind, Start on_start, End on_end, bool with_values)
      : start(on_start), end(on_end), needs_inputs(with_values), needs_outputs(with_values) {
    kinds[static_cast<size_t>(kind)] = true;
  }

  Start start;
  End end;
  double sampling = 1.0;
  bool kinds[10] = {};
  bool needs_inputs;
  bool needs_outputs;
  bool needs_ids = false;
};

struct Library {
  uint64_t (*add_callback)(Callback);
  uint64_t (*add_thread_callback)(Callback);
  void (*remove_callback)(uint64_t);
  void (*disable_callback)(uint64_t);
  void (*enable_callback)(uint64_t);
  uint64_t (*thread_id)();
  int (*thread_count)();
  bool (*in_parallel_region)();
  bool (*autocast_enabled)(int8_t device_type);
  int8_t (*autocast_dtype)(int8_t device_type);
  const void* (*context)();
  TensorPointer undefined_tensor;

  int (*get_dim)(const TensorPointer*, int64_t*);
  int (*get_sizes)(const TensorPointer*, const int64_t**);
  int (*get_strides)(const TensorPointer*, const int64_t**);
  int (*get_storage_offset)(const TensorPointer*, int64_t*);
  int (*get_dtype)(const TensorPointer*, int32_t*);
  int (*get_device_type)(const TensorPointer*, int32_t*);
  int (*get_device_index)(const TensorPointer*, int32_t*);

  // Null in builds without CUDA, and without torch.distributed.
  int (*current_cuda_stream)(int32_t device, void** stream);
  const char* const* (*group_name)(const void* process_group);
};

inline Library library{};

inline constexpr const char* kUndefinedTensorSymbol = "_ZN3c1019UndefinedTensorImpl10_singletonE";

// c10::DeviceType
inline constexpr int8_t kCpuDevice = 0;
inline constexpr int8_t kCudaDevice = 1;

// Fills `library` from the libtorch that is loaded. Throws std::runtime_error.
void find_library();

// Calls `visit` with each defined tensor of a value, however deep in lists, and its place there.
template <typename Visit>
void for_each_tensor(const IValue& value, uint32_t& index, const Visit& visit) {
  if (value.is(object_layout.tag_list)) {
    for (const IValue& item : value.list()) for_each_tensor(item, index, visit);
    return;
  }
  if (value.is(object_layout.tag_tensor) && value.as<TensorPointer>() != library.undefined_tensor) {
    visit(value.as<TensorPointer>(), index);
  }
  ++index;
}

inline int64_t dispatch_keys(TensorPointer tensor) {
  return field_at<int64_t>(tensor, object_layout.tensor_keys);
}

// Empty if the bytes cannot be read.
std::string read_memory(const void* address, size_t size);

}  // namespace numtrace::torch
