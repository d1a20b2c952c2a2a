#include "inject/torch/generated_code.h"

namespace numtrace::torch {

SourcePlace SourcePlace::parse(python::Object* description) {
  bool is_relative = false;
  const char* module = nullptr;
  const char* module_class = nullptr;
  const char* file = nullptr;
  uint32_t line = 0;
  python::unpack(description, "bsssI", &is_relative, &module, &module_class, &file, &line);
  return {is_relative, module, module_class, file, line};
}

ScopeId SourcePlace::within(Recorder& recorder, ScopeId caller) const {
  Scope scope = recorder.scope(caller);
  std::string path(is_relative ? recorder.text(scope.module) : "");
  if (!path.empty() && !module.empty()) path += '.';
  scope.module = recorder.intern(path + module);
  if (!module_class.empty()) scope.module_class = recorder.intern(module_class);
  if (!file.empty()) {
    scope.file = recorder.intern(file);
    scope.line = line;
  }
  return recorder.intern(scope);
}

void GeneratedLines::add(const python::Object* code, int line, SourcePlace place) {
  const std::lock_guard lock(mutex);
  places_[{code, line}] = std::move(place);
}

std::optional<SourcePlace> GeneratedLines::find(python::Frame frame) {
  const std::pair<const python::Object*, int> key{frame.code(), frame.line()};
  const std::lock_guard lock(mutex);
  const auto found = places_.find(key);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace numtrace::torch
