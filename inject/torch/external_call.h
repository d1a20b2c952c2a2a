#pragma once

// A call of compiled code that is no operator and may write tensors through raw pointers.
//
// The operators that it runs are recorded as usual. Its raw writes are found when one of those
// operators or the caller gets the tensor, and become outputs of an operator named after the call.

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "inject/torch/tensors.h"

namespace numtrace::torch {

class ThreadTracer;

class ExternalCall {
 public:
  enum class Kind : uint8_t {
    extension,  // Only tensors on the host count, since a GPU's launches are observed anyway.
    script,     // TorchScript, which has nothing of its own until it runs a fused kernel.
    graph,      // Generated C++, recorded as one operator along with all that it calls.
  };

  ExternalCall(Kind kind, std::string name, bool random = false)
      : kind_(kind), name_(std::move(name)), random_(random) {}

  // `end` must follow, on the same thread.
  void begin(std::span<const TensorFacts> arguments);
  void end(std::span<const TensorFacts> results, bool threw);

  // For the tracer, about what runs inside.
  void before_operator(Recorder& recorder, const OpEvent& inner);
  void after_operator(const OpEvent& inner);
  void note_fused_kernel(const char* name);

 private:
  void read_arguments(Recorder& recorder, std::span<const TensorFacts> arguments);
  void add_changed_arguments(Recorder& recorder);
  void add_results(Recorder& recorder, std::span<const TensorFacts> results);
  void record(Recorder& recorder, OpEvent& event);

  const Kind kind_;
  std::string name_;
  const bool random_;
  bool has_own_code_ = kind_ != Kind::script;

  ThreadTracer* tracer_ = nullptr;
  ExternalCall* outer_ = nullptr;
  Recorder* recorder_ = nullptr;  // Null unless the arguments have been read.
  OpEvent event_;
  std::vector<StoragePointer> storages_;  // Of the event's inputs.
  uint64_t last_older_storage_ = 0;
  uint64_t earlier_marks_ = 0;
  bool explained_by_others_ = false;  // By operators inside, or by launches.
  // The latest outputs from inside. It cannot be known which of them the code has read.
  std::deque<Operand> intermediates_;
};

}  // namespace numtrace::torch
