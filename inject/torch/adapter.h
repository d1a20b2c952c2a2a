#pragma once

// The PyTorch side of the library, as the rest of it sees it.

#include "trace/records.h"

namespace numtrace {

// Has PyTorch traced from when it is imported, or as soon as Python allows if it has been.
// It does nothing in a program without Python, and nothing the second time.
void watch_for_torch();

// Whether the program has imported PyTorch and the self-check has passed.
bool torch_is_traced();

// Whether PyTorch was there before the library, and Python has not yet let the library attach.
bool torch_is_not_yet_traced();

// For work outside operators, such as a hand-written kernel's launch: sets the scope, the phase
// and the forward operator. False if it is not to be recorded, because the step is not selected or
// a compiler or a data loader is at work. It never takes the GIL.
bool torch_locate(Operator& row);

// The CUstream on which PyTorch would now queue work for a device.
void* torch_current_stream(int device);

namespace torch {

void install_callbacks();
void switch_operator_callbacks(bool on);

}  // namespace torch
}  // namespace numtrace
