#pragma once

// What is known of a process without reading all of its operators.

#include <cstdint>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

struct OpRange {
  OpId begin = 0;
  OpId end = 0;

  [[nodiscard]] uint32_t size() const { return end - begin; }
  bool operator==(const OpRange&) const = default;
};

struct StepOutline {
  uint32_t step = 0;
  OpRange ops;
  OpId first_call = kNone;  // Where it first calls a model, if it does.
};

std::vector<StepOutline> outline_steps(const Process& process);

// The operators of each call of an outermost module that begins at `from` or later, up to `most`.
std::vector<OpRange> root_calls(const Process& process, OpId from, size_t most);

// Stands for the data that the operators of a range begin with. Rounding seldom changes it, and it
// is 0 if they begin with none.
uint64_t data_key(TraceSource& trace, size_t process, OpRange ops);

bool has_gap(const Process& process, GapKind kind);
bool calls_a_model(const Process& process);
// Also true where it multiplies matrices outside any module.
bool computes(const Process& process);

// The batch size that a process was recorded with, or 0.
uint32_t stated_samples(const Process& process);

}  // namespace numtrace
