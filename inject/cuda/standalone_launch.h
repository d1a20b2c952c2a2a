#pragma once

// Launches outside any operator: hand-written kernels under PyTorch, and all of them without it.

#include <memory>
#include <optional>
#include <vector>

#include "inject/cuda/session.h"
#include "inject/recorder/recorder.h"

namespace numtrace::cuda {

// Memory that an argument of a launch points into.
struct Pointee {
  std::shared_ptr<Storage> storage;
  uint64_t address;
  uint32_t parameter;
  std::optional<DType> element;
  bool read_only;
  bool write_only;  // Known of copies and memsets.
};

// Looks among PyTorch's storages, or without it among the driver's allocations. Each address
// appears once.
std::vector<Pointee> find_pointees(Session& session, const ApiCall& call, std::string_view name);

// An operand of `count` elements from `data` on.
Operand flat_operand(Recorder& recorder, const Pointee& pointee, const void* data, DType dtype,
                     uint64_t count, int device);

// Adds the whole storages, unread, since PyTorch has not said what they hold or which part is
// used. The launch then counts as a writer of whatever a later operator finds changed.
void add_unread_operands(Recorder& recorder, std::span<const Pointee> pointees, OpEvent& event);

// For an event none of whose values is read. It calls no CUDA.
void record_unread(Recorder& recorder, OpEvent& event);

}  // namespace numtrace::cuda
