#pragma once

#include <span>
#include <string>

#include "inject/recorder/json_writer.h"
#include "inject/torch/abi.h"
#include "inject/torch/schema.h"

namespace numtrace::torch {

// An integer that is an index into `value_names` is written as that name.
void write_value(JsonWriter& json, const IValue& value, std::span<const std::string> value_names);

// Replaces `text` with a JSON object of the arguments that are not tensors.
void write_arguments(std::string& text, const Schema& schema, std::span<const IValue> values);

// Whether `gate` is the index of a value that is zero or false.
bool is_switched_off(int gate, std::span<const IValue> values);

// Of a process group or of its name; empty if it cannot be told.
std::string group_name_of(const IValue& group);

}  // namespace numtrace::torch
