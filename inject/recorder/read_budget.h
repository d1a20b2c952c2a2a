#pragma once

// Keeps the cost of recording in proportion to the bytes that operators touch. Two rows written to
// a replay buffer, or looked up in a mapped file, must not cost a read of the whole.
//
// Decisions depend on sizes and on earlier operators alone, so a rerun makes the same ones.

#include <cstdint>

#include "inject/recorder/event.h"

namespace numtrace {

inline constexpr std::string_view kOverBudgetReason =
    "the operator touches only a small part of it";

// Whether reading `bytes` is cheap beside the work of an operator that touches `touched` bytes.
bool is_proportionate(uint64_t bytes, uint64_t touched);
bool is_proportionate(const OpEvent& event, const Operand& operand, Role role);

// An operator that touches all of a tensor earns credit for one later read of it. So a KV cache is
// read after each small write, since attention has gone through all of it in between.
void earn_credit(const Operand& operand, Role role);
// False if there is too little.
bool spend_credit(const OpEvent& event, const Operand& operand, Role role);

}  // namespace numtrace
