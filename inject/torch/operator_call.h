#pragma once

#include <string>
#include <vector>

#include "inject/torch/session.h"

namespace numtrace::torch {

// A schema with the rows of its names.
struct KnownOperator {
  void intern_names(Recorder& recorder);

  const Schema* schema = nullptr;
  StringId name = 0;
  StringId overload = 0;
  std::vector<StringId> arguments;
};

// Fills an event from a call of an operator. It keeps no reference to a tensor, which would stop
// autograd from taking over a gradient instead of copying it.
class OperatorCall {
 public:
  OperatorCall(Session& session, OpEvent& event) : session_(session), event_(event) {}

  void read_inputs(Recorder& recorder, const KnownOperator& known, std::span<const IValue> values);
  // False if the results are not real, as under a fake-tensor mode.
  bool read_outputs(Recorder& recorder, const Call& call);

 private:
  struct Written {
    TensorPointer tensor;
    StoragePointer storage;
  };

  void read_tensors(Recorder& recorder, StringId name, size_t index,
                    std::span<const IValue> values);
  void note_sparse_update();
  [[nodiscard]] bool borrows_memory(const Operand& operand) const;
  void read_collective(Recorder& recorder, std::span<const IValue> values);
  void read_choice(std::span<const IValue> values);
  void add_top_two(Recorder& recorder);
  void add_undeclared_writes(Recorder& recorder);
  void note_copies_in_flight(Recorder& recorder);
  void read_result(Recorder& recorder, TensorPointer tensor, uint32_t index,
                   std::string_view uninitialised_reason);

  Session& session_;
  OpEvent& event_;
  const Schema* schema_ = nullptr;
  std::vector<StoragePointer> read_;  // Of the inputs.
  std::vector<Written> written_;      // Of the first outputs, which are arguments.
  bool non_blocking_ = false;
  std::vector<std::byte> top_two_;
  std::string json_;
};

}  // namespace numtrace::torch
