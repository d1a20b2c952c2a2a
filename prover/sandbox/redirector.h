#pragma once

// Edits the system calls of threads that ptrace has stopped, so that they act on the overlay.

#include <sys/types.h>
#include <sys/user.h>

#include <map>
#include <string>

#include "prover/sandbox/overlay.h"
#include "prover/sandbox/system_calls.h"

namespace numtrace::sandbox {

class Redirector {
 public:
  explicit Redirector(const std::string& kept) : overlay_(kept) {}
  ~Redirector();
  Redirector(const Redirector&) = delete;
  Redirector& operator=(const Redirector&) = delete;

  // Returns whether the thread must stop again, for end_call().
  bool begin_call(pid_t thread);
  void end_call(pid_t thread);
  // For a thread whose call will not return.
  void forget(pid_t thread) { original_arguments_.erase(thread); }

 private:
  class Call;

  void redirect_path(Call& call, const FileArgument& file);
  void redirect_socket(Call& call, const FileArgument& file);
  std::string short_name(const std::string& path);

  Overlay overlay_;
  std::map<pid_t, CallArguments> original_arguments_;
  std::map<std::pair<dev_t, ino_t>, int> socket_folders_;  // Their descriptors.
};

}  // namespace numtrace::sandbox
