#include "inject/cuda/kernels.h"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>

#include "inject/cuda/driver.h"
#include "util/symbol.h"

namespace numtrace::cuda {
namespace {

// A launch takes either kind of handle, and does not say which it was given.
CUkernel as_kernel(CUfunction function) { return reinterpret_cast<CUkernel>(function); }

std::string demangled(const char* symbol) {
  // Without the prefix, a kernel called "f" would come out as "float".
  if (std::strncmp(symbol, "_Z", 2) != 0) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

// The arguments of a launch that passes them in one buffer.
std::pair<const char*, size_t> packed_arguments(void** extra) {
  std::pair<const char*, size_t> packed;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed.first = static_cast<char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr) {
      packed.second = *static_cast<const size_t*>(extra[1]);
    }
  }
  return packed;
}

}  // namespace

std::string Kernels::name(const ApiCall& call) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = names_.find(call.function); known != names_.end()) return known->second;
  }
  const char* symbol = call.symbol;
  if (symbol == nullptr && driver().function_get_name(&symbol, call.function) != CUDA_SUCCESS &&
      driver().kernel_get_name(&symbol, as_kernel(call.function)) != CUDA_SUCCESS) {
    return "unnamed kernel";
  }
  const std::lock_guard lock(mutex_);
  return names_[call.function] = demangled(symbol);
}

Kernels::Parameters Kernels::parameters(CUfunction function) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = parameters_.find(function); known != parameters_.end()) {
      return known->second;
    }
  }
  const Driver& d = driver();
  std::vector<Parameter> found;
  Parameter p{};
  while (d.function_get_parameter(function, found.size(), &p.offset, &p.size) == CUDA_SUCCESS) {
    found.push_back(p);
  }
  if (found.empty()) {
    CUkernel kernel = as_kernel(function);
    while (d.kernel_get_parameter(kernel, found.size(), &p.offset, &p.size) == CUDA_SUCCESS) {
      found.push_back(p);
    }
  }
  const std::lock_guard lock(mutex_);
  return parameters_[function] = std::make_shared<const std::vector<Parameter>>(std::move(found));
}

std::vector<ArgumentWord> Kernels::argument_words(const ApiCall& call) {
  constexpr size_t kWord = sizeof(uint64_t);
  const auto [packed, packed_size] = packed_arguments(call.extra);
  std::vector<ArgumentWord> words;
  if (call.parameters == nullptr && packed == nullptr) return words;
  const Parameters list = parameters(call.function);
  for (uint32_t i = 0; i < list->size(); ++i) {
    const auto [offset, size] = (*list)[i];
    if (call.parameters == nullptr && offset + size > packed_size) break;
    const void* argument = call.parameters != nullptr ? call.parameters[i] : packed + offset;
    for (size_t at = 0; offset % kWord == 0 && at + kWord <= size; at += kWord) {
      words.push_back({field_at<uint64_t>(argument, at), i, size == kWord});
    }
  }
  return words;
}

void Kernels::forget() {
  const std::lock_guard lock(mutex_);
  names_.clear();
  parameters_.clear();
}

}  // namespace numtrace::cuda
