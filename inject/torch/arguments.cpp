#include "inject/torch/arguments.h"

#include "inject/recorder/json_text.h"

namespace numtrace::torch {
namespace {

void append_integer(std::string& json, int64_t number, std::span<const std::string> names) {
  if (number >= 0 && number < std::ssize(names)) {
    append_quoted(json, names[number]);
  } else {
    append_digits(json, number);
  }
}

void append_complex(std::string& json, const IValue& value) {
  json += '[';
  append_real(json, field_at<double>(value.as<void*>(), kFirstMember));
  json += ',';
  append_real(json, field_at<double>(value.as<void*>(), kFirstMember + sizeof(double)));
  json += ']';
}

// Without its index, which differs from rank to rank.
std::string_view device_name(const IValue& device) {
  if (device.as<int8_t>() == kCpuDevice) return "cpu";
  return device.as<int8_t>() == kCudaDevice ? "cuda" : "other";
}

void close_with(std::string& json, char bracket) {
  if (json.back() == ',') json.pop_back();
  json += bracket;
}

}  // namespace

void append_json(std::string& json, const IValue& value, std::span<const std::string> value_names) {
  const ObjectLayout& tags = object_layout;
  if (value.is(tags.tag_int)) {
    append_integer(json, value.as<int64_t>(), value_names);
  } else if (value.is(tags.tag_double)) {
    append_real(json, value.as<double>());
  } else if (value.is(tags.tag_bool)) {
    json += value.as<bool>() ? "true" : "false";
  } else if (value.is(tags.tag_string)) {
    append_quoted(json, value.string());
  } else if (value.is(tags.tag_device)) {
    append_quoted(json, device_name(value));
  } else if (value.is(tags.tag_complex)) {
    append_complex(json, value);
  } else if (value.is(tags.tag_list)) {
    json += '[';
    for (const IValue& item : value.list()) {
      append_json(json, item, value_names);
      json += ',';
    }
    close_with(json, ']');
  } else {
    json += "null";
  }
}

void write_arguments(std::string& json, const Schema& schema, std::span<const IValue> values) {
  json = '{';
  for (size_t i = 0; i < values.size(); ++i) {
    const Argument& argument = schema.arguments[i];
    if (argument.is_tensor || !argument.reads) continue;
    json.append("\"").append(argument.name).append("\":");
    append_json(json, values[i], argument.value_names);
    json += ',';
  }
  close_with(json, '}');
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
