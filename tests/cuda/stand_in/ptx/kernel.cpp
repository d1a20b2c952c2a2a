// RIG_FAULT=<part of a kernel's name> makes the last store of that kernel wrong.

#include <cstdlib>

#include "tests/cuda/stand_in/ptx/program.h"

namespace stand_in {
namespace {

void plant_fault_in_last_store(ptx::Program& program) {
  const auto store = std::find_if(program.code.rbegin(), program.code.rend(), [](const auto& each) {
    return each.opcode == "st" && each.has("global");
  });
  if (store == program.code.rend() || store->types.back().bytes() != 4) {
    violation("RIG_FAULT names a kernel that does not end by storing float32 values");
  }
  store->faulty = true;
}

}  // namespace

Kernel ptx_kernel(const std::string& module, const std::string& symbol) {
  const std::shared_ptr<ptx::Program> program = ptx::parse(module, symbol);
  if (!program) return {};
  const char* fault = std::getenv("RIG_FAULT");
  if (fault != nullptr && *fault != '\0' && symbol.find(fault) != std::string::npos) {
    plant_fault_in_last_store(*program);
  }
  const auto run = [program](const char* arguments, const LaunchShape& shape) {
    for (unsigned z = 0; z < shape.grid[2]; ++z) {
      for (unsigned y = 0; y < shape.grid[1]; ++y) {
        for (unsigned x = 0; x < shape.grid[0]; ++x) {
          ptx::run_block(*program, arguments, shape, {x, y, z});
        }
      }
    }
    return true;
  };
  return {symbol, program->parameter_sizes, run};
}

}  // namespace stand_in
