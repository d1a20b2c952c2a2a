#include "inject/torch/scopes.h"

#include <algorithm>

#include "inject/torch/hooks.h"

namespace numtrace::torch {
namespace {

Scope ask_module_name(Recorder& recorder, std::span<python::Object* const> modules) {
  const python::Gil gil;
  const python::Ref list = python::build("[]");
  for (python::Object* module : modules) python::api.PyList_Append(list.get(), module);
  const python::Ref answer = call_hook("name_module", python::build("(O)", list.get()));
  const char* path = nullptr;
  const char* class_name = nullptr;
  python::unpack(answer.get(), "ss", &path, &class_name);
  return {.module = recorder.intern(path), .module_class = recorder.intern(class_name)};
}

}  // namespace

Scope Scopes::of_modules(Recorder& recorder, std::span<python::Object* const> modules, bool may_ask) {
  if (modules.empty()) return {};
  std::unique_lock lock(mutex_);
  if (const auto found = modules_.find(modules.front()); found != modules_.end()) return found->second;
  lock.unlock();
  if (!may_ask) return of_modules(recorder, modules.subspan(1), false);
  const Scope scope = ask_module_name(recorder, modules);
  lock.lock();
  return modules_[modules.front()] = scope;
}

ScopeId Scopes::at_frame(Recorder& recorder, Scope module, python::Frame frame) {
  if (!frame) return recorder.intern(module);
  python::Object* code = frame.code();
  python::Object* file = python::file_name_of(code);
  const uint64_t key = hash_words(
      reinterpret_cast<uintptr_t>(code), reinterpret_cast<uintptr_t>(file),
      reinterpret_cast<uintptr_t>(python::function_name_of(code)), frame.instruction(),
      module.module, module.module_class);
  const std::lock_guard lock(mutex_);
  const auto [site, is_new] = sites_.try_emplace(key);
  if (is_new) {
    module.file = recorder.intern(python::to_text(file));
    module.line = std::max(frame.line(), 0);
    site->second = recorder.intern(module);
  }
  return site->second;
}

void Scopes::forget_module(const python::Object* module) {
  const std::lock_guard lock(mutex_);
  modules_.erase(module);
}

}  // namespace numtrace::torch
