// What the self-check needs in order to find torch's and CPython's layouts and to prove them.

#include <array>

#include "inject/cpython/fields.h"
#include "inject/cpython/frames.h"
#include "inject/torch/arguments.h"
#include "inject/torch/native.h"
#include "inject/torch/tensors.h"

namespace numtrace::torch {
namespace {

using python::api;
using python::build;
using python::Object;
using python::Ref;
using python::unpack;

Object* probe_observer = nullptr;

template <typename Pointer>
Pointer address_argument(Object* arguments) {
  Pointer pointer = nullptr;
  unpack(arguments, "K", &pointer);
  return pointer;
}

python::Fields fields_argument(Object* arguments) {
  Object* object = nullptr;
  unpack(arguments, "O", &object);
  return python::Fields(object);
}

Ref numbers_to_list(std::span<const int64_t> numbers) {
  Ref list = build("[]");
  for (const int64_t number : numbers) api.PyList_Append(list.get(), build("L", number).get());
  return list;
}

Ref peek_words(Object* arguments) {
  const void* address = nullptr;
  size_t count = 0;
  unpack(arguments, "KK", &address, &count);
  const std::string bytes = read_memory(address, count * sizeof(int64_t));
  std::vector<int64_t> words(bytes.size() / sizeof(int64_t));
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = field_at<int64_t>(bytes.data(), i * sizeof(int64_t));
  return numbers_to_list(words);
}

Ref thread_state(Object* /*arguments*/) { return build("K", api.PyGILState_GetThisThreadState()); }

// The compiler warns of a member that such a list leaves out.
#define FIELD(name) .name = fields.number<int64_t>(#name)

Ref set_frame_layout(Object* arguments) {
  const python::Fields fields = fields_argument(arguments);
  python::frame_layout = {
      FIELD(thread_frame), FIELD(indirect_frame),    FIELD(code),          FIELD(previous),
      FIELD(instruction),  FIELD(first_instruction), FIELD(first_local),   FIELD(frame_object),
      FIELD(trace_lines),  FIELD(file_name),         FIELD(function_name), FIELD(code_type),
      FIELD(object_type),
  };
  return none();
}

Ref mark_python_frame(Object* arguments) {
  Object* frame = nullptr;
  unpack(arguments, "O", &frame);
  python::mark_frame(frame);
  return none();
}

// The caller and its caller. Further out lie Python 3.12's entry frames, which are only partly set.
Ref read_frames(Object* /*arguments*/) {
  Ref list = build("[]");
  const auto caller = python::Frame::current();
  for (const auto frame : {caller, caller ? caller.previous() : caller}) {
    Object* code = frame ? frame.code() : nullptr;
    if (code == nullptr) continue;
    const Ref entry = build("(OOiKi)", python::file_name_of(code), python::function_name_of(code),
                            frame.line(), frame.first_local(), static_cast<int>(frame.is_marked()));
    api.PyList_Append(list.get(), entry.get());
  }
  return list;
}

Ref open_torch(Object* /*arguments*/) {
  find_library();
  return build("(KK)", library.context(), library.thread_id());
}

void tell_observer(const Call& call, const char* moment) {
  contained([&] {
    const python::Gil gil;
    python::call(probe_observer, build("(ssK)", moment, call.name(), &call));
  });
}

Ref observe(Object* arguments) {
  Object* action = nullptr;
  int kind = 0;
  unpack(arguments, "iOO", &kind, &action, &probe_observer);
  const auto on_start = [](const Call& call) -> Callback::Context {
    tell_observer(call, "start");
    return nullptr;
  };
  const auto on_end = [](const Call& call, void*) { tell_observer(call, "end"); };
  const uint64_t handle =
      library.add_thread_callback({static_cast<CallKind>(kind), on_start, on_end, true});
  Object* result = api.PyObject_CallObject(action, nullptr);
  library.remove_callback(handle);
  return Ref(result);
}

Ref set_object_layout(Object* arguments) {
  const python::Fields fields = fields_argument(arguments);
  object_layout = {
      FIELD(call_inputs),       FIELD(call_outputs),
      FIELD(call_sequence),     FIELD(call_forward_thread),
      FIELD(tag_tensor),        FIELD(tag_double),
      FIELD(tag_complex),       FIELD(tag_int),
      FIELD(tag_bool),          FIELD(tag_string),
      FIELD(tag_list),          FIELD(tag_device),
      FIELD(tag_none),          FIELD(string_size),
      FIELD(tensor_keys),       FIELD(storage_bytes),
      FIELD(storage_resizable), FIELD(dense_key),
      FIELD(cuda_key),          FIELD(wrapper_keys),
      FIELD(no_data_keys),      FIELD(conjugate_key),
      FIELD(negative_key),      FIELD(host_autocast_key),
      FIELD(cuda_autocast_key), FIELD(context_settings),
      FIELD(python_type),       FIELD(python_tensor),
  };
  return none();
}

#undef FIELD

std::optional<DType> dtype_named(std::string_view name, int size) {
  for (size_t i = 0; i < kDTypeCount; ++i) {
    if (dtype_info(static_cast<DType>(i)).name == name) return static_cast<DType>(i);
  }
  return size == 1 ? std::optional(DType::bytes) : std::nullopt;
}

Ref set_scalar_types(Object* arguments) {
  python::for_each_item(arguments, [](Object* type) {
    const python::Fields fields(type);
    const std::string name = fields.text("name");
    scalar_types.push_back({name, dtype_named(name, fields.number("size"))});
  });
  return none();
}

Ref read_value(Object* arguments) {
  std::string text;
  JsonWriter json(text);
  write_value(json, *address_argument<const IValue*>(arguments), {});
  return build("s", text.c_str());
}

Ref read_call(Object* arguments) {
  const Call& call = *address_argument<const Call*>(arguments);
  return build("(sK)", call.overload().value_or("").c_str(), call.inputs().size());
}

Ref read_tensor(Object* arguments) {
  const TensorFacts facts = inspect(address_argument<TensorPointer>(arguments));
  if (!facts.readable) return none();
  return build("(KsNNi)", facts.data, std::string(dtype_info(facts.layout.dtype).name).c_str(),
               numbers_to_list(facts.sizes).release(), numbers_to_list(facts.strides).release(),
               static_cast<int>(is_shared_with_others(facts.storage)));
}

}  // namespace

const python::MethodDef* self_check_functions() {
  static constexpr auto kFunctions = std::to_array<python::MethodDef>({
      {"peek", exported<peek_words>},
      {"thread_state", exported<thread_state>},
      {"set_frame_layout", exported<set_frame_layout>},
      {"mark_frame", exported<mark_python_frame>},
      {"read_frames", exported<read_frames>},
      {"open_torch", exported<open_torch>},
      {"observe", exported<observe>},
      {"set_object_layout", exported<set_object_layout>},
      {"set_scalar_types", exported<set_scalar_types>},
      {"read_value", exported<read_value>},
      {"read_call", exported<read_call>},
      {"read_tensor", exported<read_tensor>},
      {},
  });
  return kFunctions.data();
}

}  // namespace numtrace::torch
