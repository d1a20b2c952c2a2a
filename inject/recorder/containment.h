#pragma once

#include <exception>
#include <string_view>

namespace numtrace {

// Warns once, marks the trace incomplete and stops recording. The program goes on.
void abandon_recording(std::string_view reason) noexcept;

// Every way into the library goes through here, so that no exception gets out.
template <typename Work>
void contained(Work&& work) {
  try {
    work();
  } catch (const std::exception& error) {
    // Not `...`: Python ends daemon threads by unwinding them, which must not be stopped.
    abandon_recording(error.what());
  }
}

}  // namespace numtrace
