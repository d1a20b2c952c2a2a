#pragma once

// Where Inductor's kernels and calls came from, as _numtrace/provenance.py tells it.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "inject/cpython/frames.h"
#include "inject/recorder/per_process.h"
#include "inject/recorder/recorder.h"

namespace numtrace::torch {

// One graph may serve several modules, so most places are relative to the one that runs it.
struct SourcePlace {
  static SourcePlace parse(python::Object* description);

  // What is not known is taken from `caller`.
  [[nodiscard]] ScopeId within(Recorder& recorder, ScopeId caller) const;

  bool is_relative = true;
  std::string module;
  std::string module_class;
  std::string file;
  uint32_t line = 0;
};

// The lines of generated code that call operators. Unlike a Session, a forked child keeps them.
class GeneratedLines {
 public:
  static GeneratedLines& get() { return KeptAcrossFork<GeneratedLines>::get(); }

  // `code` must never be freed.
  void add(const python::Object* code, int line, SourcePlace place);
  std::optional<SourcePlace> find(python::Frame frame);

  std::mutex mutex;

 private:
  std::map<std::pair<const python::Object*, int>, SourcePlace> places_;
};

}  // namespace numtrace::torch
