#include "inject/torch/arguments.h"

namespace numtrace::torch {
namespace {

void write_integer(JsonWriter& json, int64_t number, std::span<const std::string> names) {
  if (number >= 0 && number < std::ssize(names)) {
    json.string(names[number]);
  } else {
    json.integer(number);
  }
}

void write_complex(JsonWriter& json, const IValue& value) {
  json.begin_array();
  json.real(field_at<double>(value.as<void*>(), kFirstMember));
  json.real(field_at<double>(value.as<void*>(), kFirstMember + sizeof(double)));
  json.end_array();
}

// Without its index, which differs from rank to rank.
std::string_view device_name(const IValue& device) {
  if (device.as<int8_t>() == kCpuDevice) return "cpu";
  return device.as<int8_t>() == kCudaDevice ? "cuda" : "other";
}

}  // namespace

void write_value(JsonWriter& json, const IValue& value, std::span<const std::string> value_names) {
  const ObjectLayout& tags = object_layout;
  if (value.is(tags.tag_int)) {
    write_integer(json, value.as<int64_t>(), value_names);
  } else if (value.is(tags.tag_double)) {
    json.real(value.as<double>());
  } else if (value.is(tags.tag_bool)) {
    json.boolean(value.as<bool>());
  } else if (value.is(tags.tag_string)) {
    json.string(value.string());
  } else if (value.is(tags.tag_device)) {
    json.string(device_name(value));
  } else if (value.is(tags.tag_complex)) {
    write_complex(json, value);
  } else if (value.is(tags.tag_list)) {
    json.begin_array();
    for (const IValue& item : value.list()) write_value(json, item, value_names);
    json.end_array();
  } else {
    json.null();
  }
}

void write_arguments(std::string& text, const Schema& schema, std::span<const IValue> values) {
  text.clear();
  JsonWriter json(text);
  json.begin_object();
  for (size_t i = 0; i < values.size(); ++i) {
    const Argument& argument = schema.arguments[i];
    if (argument.is_tensor || !argument.reads) continue;
    write_value(json.key(argument.name), values[i], argument.value_names);
  }
  json.end_object();
}

bool is_switched_off(int gate, std::span<const IValue> values) {
  if (gate < 0) return false;
  const IValue& value = values[gate];
  return (value.is(object_layout.tag_bool) && !value.as<bool>()) ||
         (value.is(object_layout.tag_int) && value.as<int64_t>() == 0) ||
         (value.is(object_layout.tag_double) && value.as<double>() == 0);
}

std::string group_name_of(const IValue& group) {
  if (group.is(object_layout.tag_string)) return group.string();
  if (library.group_name == nullptr) return {};
  // A c10::ivalue::Object keeps the group in the only slot of the vector that follows its type.
  constexpr size_t kSlots = 80;
  const std::string object = read_memory(group.as<void*>(), kSlots + 2 * sizeof(void*));
  if (object.empty()) return {};
  const std::span<const IValue> slots = IValue::vector_at(object.data(), kSlots);
  if (slots.size() != 1 || read_memory(slots.data(), sizeof(IValue)).empty()) return {};
  return *library.group_name(slots[0].as<void*>());
}

}  // namespace numtrace::torch
