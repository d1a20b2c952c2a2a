// The kernels that test programs launch, as host functions.
//
// STAND_IN_FAULT=<part of a symbol>:<n> makes that kernel wrong in its n-th run, counted from 0.
// STAND_IN_FAULT=rounding makes every kernel round differently.

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/stand_in/controls.h"
#include "tests/cuda/stand_in/machine.h"

namespace stand_in {
namespace {

void plant_fault(const std::string& symbol, float* y, int count) {
  static auto& runs = *new std::map<std::string, int>;
  const char* variable = std::getenv("STAND_IN_FAULT");
  const std::string fault = variable != nullptr ? variable : "";
  if (fault == "rounding") {
    for (int i = 0; i < count; i += 3) y[i] = std::nextafter(y[i], 0.0F);
  }
  const size_t colon = fault.find(':');
  if (colon == std::string::npos || symbol.find(fault.substr(0, colon)) == std::string::npos)
    return;
  if (runs[symbol]++ == std::stoi(fault.substr(colon + 1))) y[count / 2] += 1;
}

// All take the fields of MapArguments, as parameters or as one struct.
Kernel map_kernel(const std::string& symbol, float (*function)(const MapArguments&, int index)) {
  const bool packed = symbol == kStructKernel;
  return {symbol, packed ? std::vector{sizeof(MapArguments)} : std::vector<size_t>{8, 8, 4, 4},
          [=](const char* bytes, const LaunchShape& /*shape*/) {
            MapArguments arguments{};
            std::memcpy(&arguments, bytes, sizeof arguments);
            for (int i = 0; i < arguments.count; ++i) arguments.y[i] = function(arguments, i);
            plant_fault(symbol, arguments.y, arguments.count);
            return true;
          }};
}

}  // namespace

Kernel program_kernel(const std::string& symbol) {
  if (symbol == kScaleKernel || symbol == kStructKernel) {
    return map_kernel(symbol, [](const MapArguments& p, int i) { return p.a * p.x[i]; });
  }
  if (symbol == kShiftKernel || symbol == kUntypedKernel) {
    return map_kernel(symbol, [](const MapArguments& p, int i) { return p.a + p.x[i]; });
  }
  if (symbol == kCollectiveKernel) {
    return {
        symbol, {}, [](const char*, const LaunchShape&) { return Machine::get().peer_arrived; }};
  }
  if (symbol != kTrapKernel) return {};
  return {symbol, {}, [](const char*, const LaunchShape&) {
            Machine::get().sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
            return true;
          }};
}

}  // namespace stand_in

void stand_in_peer_arrives() {
  stand_in::Machine& machine = stand_in::Machine::get();
  const std::lock_guard lock(machine.mutex);
  machine.peer_arrived = true;
  machine.run();
}
