#include "inject/torch/settings.h"

#include "inject/recorder/float_mode.h"
#include "inject/torch/abi.h"
#include "inject/torch/hooks.h"

namespace numtrace::torch {

Settings::ContextBytes Settings::context_bytes() {
  return field_at<ContextBytes>(library.context(), object_layout.context_settings);
}

StringId Settings::current(Recorder& recorder, bool is_cuda, int autocast, bool can_call_python) {
  std::unique_lock lock(mutex_);
  if (can_call_python && seen_ != context_bytes()) {
    lock.unlock();
    refresh();
    lock.lock();
  }
  const bool flushes = !is_cuda && flushes_denormals();
  const auto [row, is_new] = rows_.try_emplace({is_cuda, autocast, flushes});
  if (is_new) {
    const std::string dtype =
        autocast == kNoAutocast ? "null" : '"' + scalar_types.at(autocast).name + '"';
    row->second = recorder.intern("{" + (is_cuda ? cuda_ : host_) + "\"autocast\":" + dtype +
                                  ",\"flush_denormal\":" + (flushes ? "true}" : "false}"));
  }
  return row->second;
}

void Settings::refresh() {
  const python::Gil gil;
  const python::Ref answer = call_hook("settings", python::build("()"));
  const char* host = nullptr;
  const char* cuda = nullptr;
  python::unpack(answer.get(), "ss", &host, &cuda);
  const std::lock_guard lock(mutex_);
  seen_ = context_bytes();
  if (host_ != host || cuda_ != cuda) rows_.clear();
  host_ = host;
  cuda_ = cuda;
}

}  // namespace numtrace::torch
