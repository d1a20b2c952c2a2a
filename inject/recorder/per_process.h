#pragma once

// The library's global objects, and what fork() does to them. A child has only the thread that
// forked, so a lock that another thread held would stay locked in it for ever.
//
// The objects are never destroyed, since other threads may record while the process exits.

#include <pthread.h>

#include <atomic>

namespace numtrace {

// One `T` for each process: a forked child makes a new one. If its constructor uses another such
// object, the child makes that one first.
template <typename T>
class PerProcess {
 public:
  static T& get() {
    [[maybe_unused]] static const int registered = [] {
      make();
      return pthread_atfork(nullptr, nullptr, make);
    }();
    return *instance;
  }

  // Makes a new one now. Other threads may go on using the old one.
  static void renew() { make(); }

 private:
  static void make() { instance = new T; }

  static inline std::atomic<T*> instance = nullptr;
};

// One `T` that a forked child goes on using. fork() waits for its member `mutex`, so no other lock
// may be taken while that is held.
template <typename T>
class KeptAcrossFork {
 public:
  static T& get() {
    [[maybe_unused]] static const int registered = [] {
      instance = new T;
      const auto unlock = [] { instance->mutex.unlock(); };
      return pthread_atfork([] { instance->mutex.lock(); }, unlock, unlock);
    }();
    return *instance;
  }

 private:
  static inline T* instance = nullptr;
};

}  // namespace numtrace
