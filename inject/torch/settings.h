#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "inject/recorder/recorder.h"

namespace numtrace::torch {

inline constexpr int kNoAutocast = -1;

// The precision settings. torch's C++ getters change from version to version, and some throw, so
// Python reads them: at each root call, and whenever the bytes that hold them have changed.
class Settings {
 public:
  // `autocast` is a c10::ScalarType. Only with `can_call_python` is the GIL taken.
  StringId current(Recorder& recorder, bool is_cuda, int autocast, bool can_call_python);
  // Takes the GIL.
  void refresh();

 private:
  using ContextBytes = std::array<char, 96>;

  static ContextBytes context_bytes();

  std::mutex mutex_;
  ContextBytes seen_{};
  // Members of a JSON object, each followed by a comma.
  std::string host_;
  std::string cuda_;
  std::map<std::tuple<bool, int, bool>, StringId> rows_;
};

}  // namespace numtrace::torch
