#include "inject/torch/settings.h"

#include "inject/cpython/fields.h"
#include "inject/recorder/float_mode.h"
#include "inject/recorder/json_writer.h"
#include "inject/torch/abi.h"
#include "inject/torch/hooks.h"

namespace numtrace::torch {
namespace {

SettingList parse_settings(const python::Ref& dict) {
  SettingList settings;
  python::Object* name = nullptr;
  python::Object* value = nullptr;
  for (ssize_t at = 0; python::api.PyDict_Next(dict.get(), &at, &name, &value) != 0;) {
    if (python::is_a(value, python::api.PyLong_Type)) {
      settings.emplace_back(python::to_text(name), python::to_number(value) != 0);
    } else {
      settings.emplace_back(python::to_text(name), python::to_text(value));
    }
  }
  return settings;
}

std::string settings_as_json(const SettingList& settings, int autocast, bool flush_denormal) {
  std::string text;
  JsonWriter json(text);
  json.begin_object();
  for (const auto& [name, value] : settings) {
    if (const bool* flag = std::get_if<bool>(&value)) {
      json.key(name).boolean(*flag);
    } else {
      json.key(name).string(std::get<std::string>(value));
    }
  }
  if (autocast == kNoAutocast) {
    json.key("autocast").null();
  } else {
    json.key("autocast").string(scalar_types.at(autocast).name);
  }
  json.key("flush_denormal").boolean(flush_denormal);
  json.end_object();
  return text;
}

}  // namespace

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
    row->second = recorder.intern(settings_as_json(is_cuda ? cuda_ : host_, autocast, flushes));
  }
  return row->second;
}

void Settings::refresh() {
  const python::Gil gil;
  const python::Ref answer = call_hook("settings", python::build("()"));
  const python::Fields fields(answer.get());
  SettingList host = parse_settings(fields.object("host"));
  SettingList cuda = parse_settings(fields.object("cuda"));
  const std::lock_guard lock(mutex_);
  seen_ = context_bytes();
  if (host_ != host || cuda_ != cuda) rows_.clear();
  host_ = std::move(host);
  cuda_ = std::move(cuda);
}

}  // namespace numtrace::torch
