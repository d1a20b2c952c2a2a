#pragma once

#include <span>
#include <string>

#include "inject/torch/abi.h"
#include "inject/torch/schema.h"

namespace numtrace::torch {

// Numbers that are not finite become strings, as do integers that have an entry in `value_names`.
void append_json(std::string& json, const IValue& value, std::span<const std::string> value_names);

// Replaces `json` with the object of the arguments that are not tensors.
void write_arguments(std::string& json, const Schema& schema, std::span<const IValue> values);

// Whether `gate` is the index of a value that is zero or false.
bool is_switched_off(int gate, std::span<const IValue> values);

// Of a process group or of its name; empty if it cannot be told.
std::string group_name_of(const IValue& group);

}  // namespace numtrace::torch
