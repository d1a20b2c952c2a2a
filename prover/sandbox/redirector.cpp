#include "prover/sandbox/redirector.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <system_error>

namespace numtrace::sandbox {
namespace {

constexpr size_t kWord = sizeof(long);
constexpr size_t kRedZone = 128;  // Below the stack pointer, and still the program's.
constexpr size_t kSocketPathOffset = offsetof(sockaddr_un, sun_path);

constexpr std::array kArgumentRegisters{&user_regs_struct::rdi, &user_regs_struct::rsi,
                                        &user_regs_struct::rdx, &user_regs_struct::r10,
                                        &user_regs_struct::r8,  &user_regs_struct::r9};

}  // namespace

// The registers and the memory of a stopped thread.
class Redirector::Call {
 public:
  explicit Call(pid_t thread) : thread_(thread) {
    ptrace(PTRACE_GETREGS, thread, nullptr, &registers_);
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = registers_.*kArgumentRegisters[i];
    free_stack_ = (registers_.rsp - kRedZone) / kWord * kWord;
  }

  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] long number() const { return static_cast<long>(registers_.orig_rax); }

  // Up to a NUL, or to `most` bytes.
  [[nodiscard]] std::string read_text(uint64_t address, size_t most) const {
    std::string text;
    for (size_t skip = address % kWord; text.size() < most; skip = 0) {
      errno = 0;
      const long word = ptrace(PTRACE_PEEKDATA, thread_, address + text.size() - skip, nullptr);
      if (errno != 0) fail(EFAULT);
      const char* bytes = reinterpret_cast<const char*>(&word) + skip;
      const size_t length = strnlen(bytes, kWord - skip);
      text.append(bytes, length);
      if (length < kWord - skip) break;
    }
    return text.substr(0, most);
  }

  // Puts the text and a NUL on the thread's stack, and returns their address.
  uint64_t push_text(std::string text) {
    text.resize((text.size() / kWord + 1) * kWord);
    free_stack_ -= text.size();
    for (size_t at = 0; at < text.size(); at += kWord) {
      long word = 0;
      std::memcpy(&word, &text[at], kWord);
      check(ptrace(PTRACE_POKEDATA, thread_, free_stack_ + at, word));
    }
    return free_stack_;
  }

  // The link in /proc for a descriptor among the arguments, or for the current folder.
  [[nodiscard]] std::string link_to(int position) const {
    const int descriptor = position == kAbsent ? AT_FDCWD : static_cast<int>(arguments[position]);
    return "/proc/" + std::to_string(thread_) +
           (descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor));
  }

  [[nodiscard]] std::string absolute(const std::string& path, int folder) const {
    if (path.starts_with('/')) return path;
    const std::string start = std::filesystem::read_symlink(link_to(folder));
    if (!start.starts_with('/')) fail(ENOTDIR);
    return start + '/' + path;
  }

  // The kernel is not to make this call. 0 stands for success.
  void answer(int error) {
    registers_.orig_rax = -1;
    registers_.rax = -error;
    ptrace(PTRACE_SETREGS, thread_, nullptr, &registers_);
  }

  void store_arguments() {
    for (size_t i = 0; i < arguments.size(); ++i) registers_.*kArgumentRegisters[i] = arguments[i];
    ptrace(PTRACE_SETREGS, thread_, nullptr, &registers_);
  }

  CallArguments arguments{};

 private:
  pid_t thread_;
  user_regs_struct registers_{};
  uint64_t free_stack_ = 0;
};

Redirector::~Redirector() {
  for (const auto& [folder, descriptor] : socket_folders_) close(descriptor);
}

bool Redirector::begin_call(pid_t thread) {
  Call call(thread);
  const CallArguments original = call.arguments;
  try {
    for (const FileArgument& file : files_of_call(call.number(), original)) {
      file.is_socket_address ? redirect_socket(call, file) : redirect_path(call, file);
    }
  } catch (const std::system_error& error) {
    call.answer(error.code().value());
    return false;
  }
  if (call.arguments == original) return false;
  call.store_arguments();
  original_arguments_[thread] = original;
  return true;
}

// Compilers count on a system call to leave its arguments' registers alone.
void Redirector::end_call(pid_t thread) {
  const auto original = original_arguments_.extract(thread);
  if (original.empty()) return;
  Call call(thread);
  call.arguments = original.mapped();
  call.store_arguments();
}

void Redirector::redirect_path(Call& call, const FileArgument& file) {
  const bool has_path = file.path != kAbsent && call.arguments[file.path] != 0;
  const std::string path = has_path ? call.read_text(call.arguments[file.path], PATH_MAX) : "";
  if (path.size() == PATH_MAX) fail(ENAMETOOLONG);
  if (path.empty()) {
    // A user's file that is open for reading cannot be swapped for a copy any more. The program is
    // told that its new mode or time has been set.
    const bool changes_open_file = file.use == Use::change && (!has_path || file.may_be_empty);
    if (changes_open_file && !overlay_.may_change(call.link_to(file.descriptor))) fail(0);
    return;
  }
  const std::string whole = call.absolute(path, file.descriptor);
  if (const auto real = overlay_.redirect(call.thread(), whole, file.follow, file.use)) {
    call.arguments[file.path] = call.push_text(*real);
  }
}

void Redirector::redirect_socket(Call& call, const FileArgument& file) {
  uint64_t& address = call.arguments[file.path];
  uint64_t& size = call.arguments[file.path + 1];
  const size_t length = static_cast<socklen_t>(size);
  const std::string family{AF_UNIX, '\0'};
  if (length <= kSocketPathOffset || call.read_text(address, 2) != family.substr(0, 1)) return;
  const std::string path = call.read_text(address + kSocketPathOffset, length - kSocketPathOffset);
  if (path.empty()) return;  // An abstract name, which is no file.
  try {
    const std::string whole = call.absolute(path, kAbsent);
    if (const auto real = overlay_.redirect(call.thread(), whole, file.follow, file.use)) {
      const std::string name = short_name(*real);
      address = call.push_text(family + name);
      size = kSocketPathOffset + name.size();
    }
  } catch (const std::system_error& error) {
    fail(error.code().value() == EEXIST ? EADDRINUSE : error.code().value());
  }
}

// A socket's address has room for about a hundred bytes, which a copy's path may exceed.
std::string Redirector::short_name(const std::string& path) {
  const std::string folder = parent_of(path);
  struct stat status {};
  check(stat((folder + '/').c_str(), &status));
  const std::pair identity(status.st_dev, status.st_ino);
  if (!socket_folders_.contains(identity)) {
    const int descriptor = open((folder + '/').c_str(), O_PATH | O_CLOEXEC);
    check(descriptor);
    socket_folders_[identity] = descriptor;
  }
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(socket_folders_[identity]) +
         path.substr(folder.size());
}

}  // namespace numtrace::sandbox
