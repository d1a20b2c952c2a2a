#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "inject/recorder/recorder.h"

namespace numtrace::torch {

inline constexpr int kNoAutocast = -1;

// Names and values, in the order in which they are written.
using SettingList = std::vector<std::pair<std::string, std::variant<bool, std::string>>>;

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
  SettingList host_;
  SettingList cuda_;
  std::map<std::tuple<bool, int, bool>, StringId> rows_;
};

}  // namespace numtrace::torch
