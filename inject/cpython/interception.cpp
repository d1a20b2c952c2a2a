#include "inject/cpython/interception.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <utility>

namespace numtrace::python {
namespace {

// METH_*
constexpr int kTupleArguments = 0x1;
constexpr int kNamedArguments = 0x2;
constexpr int kOneArgument = 0x8;
constexpr int kArrayArguments = 0x80;
constexpr int kDefiningClass = 0x200;

struct Interception {
  MethodDef original;
  MethodDef replacement;
  std::string name;
  Interceptor interceptor;
};

// A C function is not told which function object was called, so each needs an entry of its own.
constexpr size_t kMaxInterceptions = 1024;
std::array<const Interception*, kMaxInterceptions> interceptions{};
std::atomic<size_t> interception_count{0};

using Entry = Object* (*)(void*, void*, void*, void*);

// Like CPython, by way of the one type that a compiler lets stand for any function.
template <typename To, typename From>
To function_cast(From function) {
  return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

[[gnu::noinline]] Object* dispatch(void* self, void* first, void* second, void* third,
                                   size_t index) {
  const Interception& known = *interceptions[index];
  return known.interceptor({known.original, known.name, {self, first, second, third}});
}

template <size_t Index>
Object* entry(void* self, void* first, void* second, void* third) {
  return dispatch(self, first, second, third, Index);
}

template <size_t... Index>
constexpr std::array<Entry, sizeof...(Index)> make_entries(std::index_sequence<Index...> /*all*/) {
  return {entry<Index>...};
}

constexpr auto kEntries = make_entries(std::make_index_sequence<kMaxInterceptions>());

}  // namespace

std::vector<Object*> InterceptedCall::arguments() const {
  const bool has_names = (method_.flags & kNamedArguments) != 0;
  if ((method_.flags & kOneArgument) != 0) return {static_cast<Object*>(words_[1])};
  if ((method_.flags & kArrayArguments) != 0) {
    auto count = reinterpret_cast<ssize_t>(words_[2]);
    if (has_names && words_[3] != nullptr)
      count += api.PySequence_Size(static_cast<Object*>(words_[3]));
    auto** first = static_cast<Object**>(words_[1]);
    return {first, first + count};
  }
  std::vector<Object*> values;
  if ((method_.flags & kTupleArguments) == 0) return values;
  for_each_item(static_cast<Object*>(words_[1]), [&](Object* value) { values.push_back(value); });
  if (has_names && words_[2] != nullptr) {
    Object* value = nullptr;
    for (ssize_t at = 0; api.PyDict_Next(static_cast<Object*>(words_[2]), &at, nullptr, &value);)
      values.push_back(value);
  }
  return values;
}

Object* InterceptedCall::proceed() const {
  return function_cast<Entry>(method_.function)(words_[0], words_[1], words_[2], words_[3]);
}

bool intercept(const MethodDef*& method, std::string name, Interceptor interceptor) {
  if ((method->flags & kDefiningClass) != 0) return false;
  if (std::ranges::count(kEntries, function_cast<Entry>(method->function)) != 0) return true;
  const size_t index = interception_count++;
  if (index >= kMaxInterceptions) return false;
  // A copy, since the definition may lie in read-only memory.
  auto* made = new Interception{*method, *method, std::move(name), interceptor};
  made->replacement.function = function_cast<decltype(MethodDef::function)>(kEntries[index]);
  interceptions[index] = made;
  method = &made->replacement;
  return true;
}

void intercept(std::span<CallSlot* const> slots, Interceptor interceptor) {
  const MethodDef original{"__call__", function_cast<decltype(MethodDef::function)>(*slots.front()),
                           kTupleArguments | kNamedArguments};
  const MethodDef* method = &original;
  if (!intercept(method, "", interceptor)) throw std::runtime_error("too many interceptions");
  for (CallSlot* slot : slots) *slot = function_cast<CallSlot>(method->function);
}

}  // namespace numtrace::python
