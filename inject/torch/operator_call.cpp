#include "inject/torch/operator_call.h"

#include <algorithm>
#include <array>

#include "inject/recorder/epoch.h"
#include "inject/recorder/read_budget.h"
#include "inject/recorder/top_two.h"
#include "inject/torch/arguments.h"

namespace numtrace::torch {

void KnownOperator::intern_names(Recorder& recorder) {
  if (name != 0) return;
  name = recorder.intern(schema->treatment == Treatment::exported ? "Tensor::numpy_or_tolist"
                                                                  : schema->name);
  overload = recorder.intern(schema->overload);
  for (const Argument& argument : schema->arguments)
    arguments.push_back(recorder.intern(argument.name));
}

void OperatorCall::read_inputs(Recorder& recorder, const KnownOperator& known,
                               std::span<const IValue> values) {
  schema_ = known.schema;
  read_.clear();
  written_.clear();
  non_blocking_ = schema_->non_blocking >= 0 && !is_switched_off(schema_->non_blocking, values);
  Operator& row = event_.row;
  row.name = known.name;
  row.overload = known.overload;
  write_arguments(json_, *schema_, values);
  row.arguments = recorder.intern_passing(json_);
  if (schema_->random && std::ranges::none_of(schema_->random_gates, [&](int gate) {
        return is_switched_off(gate, values);
      })) {
    row.flags |= kOpRandom;
  }
  if (schema_->group >= 0) read_collective(recorder, values);
  for (size_t i = 0; i < values.size(); ++i) {
    if (schema_->arguments[i].is_tensor || schema_->guessed)
      read_tensors(recorder, known.arguments[i], i, values);
  }
  note_sparse_update();
  top_two_.clear();
  if (schema_->choice_dimension >= 0 && recorder.options().samples != 0) read_choice(values);
}

void OperatorCall::read_tensors(Recorder& recorder, StringId name, size_t index,
                                std::span<const IValue> values) {
  const Argument& argument = schema_->arguments[index];
  const bool reads = argument.reads && !is_switched_off(argument.read_gate, values);
  const bool writes = argument.writes && !is_switched_off(argument.write_gate, values);
  if (!reads && !writes) return;
  uint32_t count = 0;
  for_each_tensor(values[index], count, [&](TensorPointer tensor, uint32_t place) {
    const TensorFacts facts = inspect(tensor);
    Operand& operand = add_operand(reads ? event_.inputs : event_.outputs, facts, event_, recorder,
                                   session_.storages);
    operand.value.name = name;
    operand.value.index = place;
    operand.reach = borrows_memory(operand) ? Reach::part : argument.reach;
    if (reads && writes) event_.outputs.push_back(operand);
    if (reads) operand.use = argument.use;
    if (reads) read_.push_back(facts.storage);
    if (writes) written_.push_back({tensor, facts.storage});
  });
}

// An update in place by a sparse tensor, such as an embedding's gradient, touches only some rows.
void OperatorCall::note_sparse_update() {
  if (std::ranges::count(event_.inputs, nullptr, &Operand::storage) == 0) return;
  for (Operand& input : event_.inputs) {
    const auto output = std::ranges::find(event_.outputs, input.data, &Operand::data);
    if (output != event_.outputs.end()) input.reach = output->reach = Reach::part;
  }
}

// True for torch.from_numpy. False for torch.tensor, which copies its data.
bool OperatorCall::borrows_memory(const Operand& operand) const {
  return schema_->treatment == Treatment::imported && operand.storage && operand.storage->exposed;
}

void OperatorCall::read_collective(Recorder& recorder, std::span<const IValue> values) {
  session_.seen_collective = true;
  Operator& row = event_.row;
  row.kind = OpKind::collective;
  row.group = recorder.intern(group_name_of(values[schema_->group]));
  // Not every rank of a group takes part in a message.
  if (schema_->treatment == Treatment::collective) row.sequence = session_.next_in_group(row.group);
}

void OperatorCall::read_choice(std::span<const IValue> values) {
  if (event_.inputs.empty() || is_switched_off(schema_->choice_gate, values)) return;
  const Operand& input = event_.inputs.front();
  const TensorView scores = input.layout->view(input.data);
  if (input.value.reason != 0 || !input.layout->on_host() || is_complex(scores.dtype)) return;
  const auto rank = static_cast<int64_t>(scores.rank);
  const IValue& given = values[schema_->choice_dimension];
  const bool flattens = !given.is(object_layout.tag_int);
  int64_t dimension = flattens ? -1 : given.as<int64_t>();
  if (dimension < 0) dimension += rank;
  const int64_t chosen =
      schema_->choice_count < 0 ? 1 : values[schema_->choice_count].as<int64_t>();
  if (dimension < 0 || dimension >= rank || chosen < 1 || chosen >= scores.sizes[dimension]) return;
  const auto row_bytes =
      static_cast<uint64_t>(scores.sizes[dimension]) * dtype_info(scores.dtype).size;
  if (!flattens || row_bytes == input.layout->bytes) top_two_ = top_two(scores, dimension, chosen);
}

void OperatorCall::add_top_two(Recorder& recorder) {
  const DType dtype = event_.inputs.front().layout->row.dtype;
  const std::array<int64_t, 2> sizes{std::ssize(top_two_) / dtype_info(dtype).size / 2, 2};
  const std::array<int64_t, 2> strides{2, 1};
  Operand& output = event_.outputs.emplace_back();
  output.data = top_two_.data();
  output.layout = recorder.intern(Layout{.dtype = dtype}, sizes, strides);
  output.value.name = recorder.intern("top_two");
}

bool OperatorCall::read_outputs(Recorder& recorder, const Call& call) {
  if (schema_->treatment == Treatment::exported) return true;  // It returns its argument.
  const std::span<const IValue> results = call.outputs();
  if (results.size() != call.declared_outputs()) event_.row.flags |= kOpThrew;
  for (size_t i = 0; i < written_.size(); ++i) {
    Operand& output = event_.outputs[i];
    if (output.storage && !session_.storages.is_current(written_[i].storage, *output.storage)) {
      output.value.reason = recorder.intern("the operator moved it to other memory");
    }
  }
  bool real = true;
  uint32_t count = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    for_each_tensor(results[i], count, [&](TensorPointer tensor, uint32_t index) {
      real &= (dispatch_keys(tensor) & object_layout.wrapper_keys) == 0;
      read_result(recorder, tensor, index,
                  i < schema_->uninitialised_results.size()
                      ? std::string_view(schema_->uninitialised_results[i])
                      : "");
    });
  }
  if (!top_two_.empty() && !results.empty()) add_top_two(recorder);
  if (non_blocking_) note_copies_in_flight(recorder);
  if (real) add_undeclared_writes(recorder);
  if (schema_->hidden_writes) Epoch::distrust_fingerprints();
  return real || !event_.inputs.empty();
}

// Many custom operators have a schema that was inferred from C++, where any tensor can be written.
void OperatorCall::add_undeclared_writes(Recorder& recorder) {
  uint64_t result_bytes = 0;
  for (const Operand& output : event_.outputs) result_bytes += output.layout->bytes;
  for (size_t i = 0; i < event_.inputs.size(); ++i) {
    const Operand& input = event_.inputs[i];
    if (input.reach != Reach::unknown || !input.storage ||
        std::ranges::count(event_.outputs, input.data, &Operand::data) != 0) {
      continue;
    }
    // An operator without results must be there to write, so all its inputs are checked. Others
    // are trusted with an input that is too large to read again, such as a table.
    const bool is_worth_checking =
        schema_->hidden_writes ||
        (input.can_be_read() && is_proportionate(input.layout->bytes, result_bytes));
    if (is_worth_checking && session_.storages.is_current(read_[i], *input.storage) &&
        recorder.holds_unrecorded_bytes(input, Check::this_view, event_.host_threads)) {
      event_.outputs.push_back(input.as_output());
    }
  }
}

// The host does not have the data yet, but a plain copy will have its source's fingerprint.
void OperatorCall::note_copies_in_flight(Recorder& recorder) {
  for (size_t i = 0; i < std::min(event_.inputs.size(), event_.outputs.size()); ++i) {
    const Operand& source = event_.inputs[i];
    Operand& copy = event_.outputs[i];
    if (source.layout->on_host() || !copy.layout->on_host()) continue;
    if (source.value.status == Status::pending && source.layout->bytes == copy.layout->bytes &&
        source.layout->row.dtype == copy.layout->row.dtype) {
      copy.use = Use::arriving;
      copy.value.fingerprint = source.value.fingerprint;
    } else {
      copy.value.reason = recorder.intern("a non-blocking copy is still on its way");
    }
  }
}

void OperatorCall::read_result(Recorder& recorder, TensorPointer tensor, uint32_t index,
                               std::string_view uninitialised_reason) {
  Operand& result =
      add_operand(event_.outputs, inspect(tensor), event_, recorder, session_.storages);
  if (borrows_memory(result) && !is_proportionate(result.layout->bytes, 0)) {
    // Without a writer, the parts that are read later count as data from outside.
    event_.outputs.pop_back();
    return;
  }
  const auto written = std::ranges::find(written_, tensor, &Written::tensor);
  if (written == written_.end()) {
    result.value.index = index;
    if (uninitialised_reason.empty()) return;
    result.use = Use::uninitialised;
    result.value.reason = recorder.intern(uninitialised_reason);
    return;
  }
  // An argument is being returned, and may have been resized.
  Operand& argument = event_.outputs[written - written_.begin()];
  result.value.name = argument.value.name;
  result.value.index = argument.value.index;
  result.reach = argument.reach;
  argument = std::move(result);
  event_.outputs.pop_back();
}

}  // namespace numtrace::torch
