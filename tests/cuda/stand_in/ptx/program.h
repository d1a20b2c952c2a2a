#pragma once

// An interpreter for the PTX that Triton generates for sm_80. An instruction that it lacks ends the
// process when a thread reaches it.

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/ptx/type.h"

namespace stand_in::ptx {

// Constants, labels and the addresses of variables are held in registers too.
using Register = uint32_t;

// These come first, in this order.
inline constexpr std::array kSpecialRegisters{"%tid.x",    "%ntid.x",   "%laneid",
                                              "%ctaid.x",  "%ctaid.y",  "%ctaid.z",
                                              "%nctaid.x", "%nctaid.y", "%nctaid.z"};

struct Operand {
  std::vector<Register> registers;  // Several for a vector.
  int64_t offset = 0;               // Of an address.
};

using Arithmetic = std::function<Word(Word, Word, Word, Word)>;

struct Instruction {
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<Type> types;
  std::vector<Operand> operands;
  Register guard = 0;
  bool guarded = false;
  bool guard_value = true;
  bool waits_for_other_threads = false;
  Arithmetic arithmetic;  // Set if the first operand is a function of the others.
  bool faulty = false;    // A store whose float32 values are made 1% too large.

  [[nodiscard]] bool has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
};

struct Program {
  std::vector<Instruction> code;
  std::vector<Word> initial_registers;
  std::vector<size_t> parameter_sizes;
  size_t local_bytes = 0;
  std::vector<std::vector<char>> global_variables;
};

// Null if the module has no such entry.
std::shared_ptr<Program> parse(const std::string& module, const std::string& entry);

// Empty if the instruction is no function of its operands, or is not known.
Arithmetic find_arithmetic(const Instruction& instruction);

void run_block(const Program& program, const char* arguments, const LaunchShape& shape,
               const std::array<unsigned, 3>& index);

}  // namespace stand_in::ptx
