#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "inject/recorder/layout.h"
#include "inject/recorder/storage.h"
#include "trace/records.h"

namespace numtrace {

class DeviceReader;

// How an operator treats a tensor, where that decides whether it can be read.
enum class Use : uint8_t {
  plain,
  // Only copied or partly overwritten, which programs do with uninitialised memory too. If it is
  // uninitialised, neither it nor the operator's outputs are read.
  copied,
  // Perhaps only a destination: it is not read if it is uninitialised.
  if_filled,
  // Perhaps not looked at: it is read only if recorded operators wrote all of it.
  if_written,
  // An output that the operator may have left alone.
  maybe_written,
  // An output that holds uninitialised bytes: its consumers do not read it either.
  uninitialised,
  // An output that is not there yet. The caller knows its fingerprint, and has set it.
  arriving,
};

// How much of a tensor an operator touches; see read_budget.h.
enum class Reach : uint8_t {
  whole,
  part,     // Only the elements that its indices name, or none.
  unknown,  // It is not one of PyTorch's own operators.
};

// A tensor that an operator reads or writes. Of `value`, the caller sets `name`, `index`, `origin`
// and, to keep the tensor from being read, `reason`; the recorder sets the rest.
struct Operand {
  const void* data = nullptr;
  std::shared_ptr<const TensorLayout> layout;
  std::shared_ptr<Storage> storage;  // Without one there are no writers and nothing is reused.
  Use use = Use::plain;
  Reach reach = Reach::whole;
  Value value;
  ValueId id = kNone;  // Of an output, once it is recorded.

  // Once the recorder has seen it: whether its memory is the value's and may be looked at.
  [[nodiscard]] bool can_be_read() const {
    return value.status == Status::pending && use != Use::arriving;
  }
  // For an input that turns out to have been written.
  [[nodiscard]] Operand as_output() const {
    return {data,       layout,       storage,
            Use::plain, Reach::whole, {.name = value.name, .index = value.index}};
  }
  [[nodiscard]] Region region() const {
    return layout->region_at(static_cast<uint64_t>(static_cast<const char*>(data) -
                                                   static_cast<const char*>(storage->base)));
  }
};

// One operator between Recorder::begin and Recorder::end. In `row`, the caller sets what describes
// the operator. The recorder sets its step, its address and its links to other tables.
struct OpEvent {
  Operator row;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;  // May be filled in as late as just before the end.
  std::vector<Launch> launches;
  int device = -1;         // The CUDA device of its tensors, if any,
  void* stream = nullptr;  // and the CUstream that is current there.
  int thread = 0;          // The kernel's id of the thread that ran it, if another records it.
  int host_threads = 1;    // That a large fingerprint may use.
  DeviceReader* reader = nullptr;  // In place of the process's, when launches report the event.

  // Set by the recorder.
  std::vector<ValueId> writers;
  bool copies_uninitialised = false;  // An input that it copies holds uninitialised memory.
  bool found_unseen_write = false;    // In memory whose address the program has taken.

  // Keeps the vectors' memory.
  void clear() {
    row = {};
    inputs.clear();
    outputs.clear();
    launches.clear();
    writers.clear();
    device = -1;
    stream = nullptr;
    copies_uninitialised = found_unseen_write = false;
  }
};

}  // namespace numtrace
