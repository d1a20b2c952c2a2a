#include "inject/torch/generated_code.h"

#include "inject/cpython/fields.h"

namespace numtrace::torch {

SourcePlace SourcePlace::parse(python::Object* description) {
  const python::Fields fields(description);
  return {.is_relative = fields.flag("is_relative"),
          .module = fields.text("module"),
          .module_class = fields.text("module_class"),
          .file = fields.text("file"),
          .line = fields.number<uint32_t>("line")};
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
