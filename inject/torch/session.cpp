#include "inject/torch/session.h"

#include "inject/recorder/float_mode.h"
#include "inject/torch/hooks.h"

namespace numtrace::torch {

void Session::write_manifest(Recorder& recorder) {
  if (manifest_written_ || manifest_written_.exchange(true)) return;
  recorder.set_manifest("float_mode", describe_float_mode());
  const python::Gil gil;
  call_hook("write_manifest", python::build("()"));
}

uint32_t Session::next_in_group(StringId group) {
  const std::lock_guard lock(mutex_);
  return group_sequences_[group]++;
}

}  // namespace numtrace::torch
