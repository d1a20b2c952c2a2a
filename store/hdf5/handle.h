#pragma once

#include <hdf5.h>

#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace numtrace::hdf5 {

// Whoever knows the file's name catches this and throws TraceError.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws Error with `what` and the library's own innermost reason.
[[noreturn]] void fail(std::string_view what);

template <typename Result>
Result check(Result result, std::string_view what) {
  if (result < 0) fail(what);
  return result;
}

// Held around every use of the library, which is not always built to be thread-safe.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, std::string_view what) : id_(check(id, what)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  [[nodiscard]] hid_t id() const { return id_; }
  [[nodiscard]] bool is_open() const { return id_ >= 0; }

  // Unlike the destructor, reports what could not be written.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace numtrace::hdf5
