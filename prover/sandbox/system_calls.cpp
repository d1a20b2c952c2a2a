#include "prover/sandbox/system_calls.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <optional>

namespace numtrace::sandbox {
namespace {

// Newer than the oldest headers that we build with.
constexpr long kFaccessat2 = 439;
constexpr long kOpenat2 = 437;
constexpr long kIoUringSetup = 425;
constexpr std::array<long, 7> kNewMountCalls{428, 429, 430, 431, 432, 433, 442};
// Newer system calls are refused, since they may change files in ways that the overlay misses.
// Programs must do without them on older kernels anyway.
constexpr uint32_t kLastKnownCall = 450;

enum class Flags : uint8_t { none, at, open, link, rename };

struct FileCall {
  long number;
  FileArgument first;
  Flags flags = Flags::none;
  int flags_position = kAbsent;
  std::optional<FileArgument> second{};
};

constexpr FileArgument target_of(int path, Use use) { return {kAbsent, path, use, true}; }
constexpr FileArgument name_in(int path, Use use) { return {kAbsent, path, use, false}; }
constexpr FileArgument target_at(int folder, Use use) { return {folder, folder + 1, use, true}; }
constexpr FileArgument name_at(int folder, Use use) { return {folder, folder + 1, use, false}; }
constexpr FileArgument kOpenFile{.descriptor = 0, .use = Use::change};

constexpr auto kFileCalls = std::to_array<FileCall>({
    {SYS_open, target_of(0, Use::read), Flags::open, 1},
    {SYS_openat, target_at(0, Use::read), Flags::open, 2},
    {SYS_creat, target_of(0, Use::overwrite)},
    {SYS_stat, target_of(0, Use::look)},
    {SYS_lstat, name_in(0, Use::look)},
    {SYS_newfstatat, target_at(0, Use::look), Flags::at, 3},
    {SYS_statx, target_at(0, Use::look), Flags::at, 2},
    {SYS_statfs, target_of(0, Use::look)},
    {SYS_access, target_of(0, Use::look)},
    {SYS_faccessat, target_at(0, Use::look)},
    {kFaccessat2, target_at(0, Use::look), Flags::at, 3},
    {SYS_readlink, name_in(0, Use::look)},
    {SYS_readlinkat, name_at(0, Use::look)},
    {SYS_getxattr, target_of(0, Use::look)},
    {SYS_lgetxattr, name_in(0, Use::look)},
    {SYS_listxattr, target_of(0, Use::look)},
    {SYS_llistxattr, name_in(0, Use::look)},
    {SYS_inotify_add_watch, target_of(1, Use::look)},
    {SYS_execve, target_of(0, Use::look)},
    {SYS_execveat, target_at(0, Use::look), Flags::at, 4},
    {SYS_chdir, target_of(0, Use::enter)},
    {SYS_connect, {.path = 1, .use = Use::look, .is_socket_address = true}},
    {SYS_bind, {.path = 1, .use = Use::create, .follow = false, .is_socket_address = true}},
    {SYS_mkdir, name_in(0, Use::create)},
    {SYS_mkdirat, name_at(0, Use::create)},
    {SYS_mknod, name_in(0, Use::create)},
    {SYS_mknodat, name_at(0, Use::create)},
    {SYS_symlink, name_in(1, Use::create)},
    {SYS_symlinkat, name_at(1, Use::create)},
    {SYS_link, name_in(0, Use::change), Flags::none, kAbsent, name_in(1, Use::create)},
    {SYS_linkat, name_at(0, Use::change), Flags::link, 4, name_at(2, Use::create)},
    {SYS_unlink, name_in(0, Use::remove)},
    {SYS_unlinkat, name_at(0, Use::remove)},
    {SYS_rmdir, name_in(0, Use::remove)},
    {SYS_rename, name_in(0, Use::move), Flags::none, kAbsent, name_in(1, Use::replace)},
    {SYS_renameat, name_at(0, Use::move), Flags::none, kAbsent, name_at(2, Use::replace)},
    {SYS_renameat2, name_at(0, Use::move), Flags::rename, 4, name_at(2, Use::replace)},
    {SYS_truncate, target_of(0, Use::change)},
    {SYS_chmod, target_of(0, Use::change)},
    {SYS_fchmodat, target_at(0, Use::change)},
    {SYS_chown, target_of(0, Use::change)},
    {SYS_lchown, name_in(0, Use::change)},
    {SYS_fchownat, target_at(0, Use::change), Flags::at, 4},
    {SYS_utime, target_of(0, Use::change)},
    {SYS_utimes, target_of(0, Use::change)},
    {SYS_futimesat, target_at(0, Use::change)},
    {SYS_utimensat, target_at(0, Use::change), Flags::at, 3},
    {SYS_setxattr, target_of(0, Use::change)},
    {SYS_lsetxattr, name_in(0, Use::change)},
    {SYS_removexattr, target_of(0, Use::change)},
    {SYS_lremovexattr, name_in(0, Use::change)},
    {SYS_fchmod, kOpenFile},
    {SYS_fchown, kOpenFile},
    {SYS_fsetxattr, kOpenFile},
    {SYS_fremovexattr, kOpenFile},
});

void apply_open_flags(FileArgument& file, uint64_t flags) {
  file.follow = (flags & O_NOFOLLOW) == 0;
  if ((flags & O_PATH) != 0) {
    file.use = Use::look;
  } else if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) {
    file.use = Use::create;
    file.follow = false;
  } else if ((flags & O_TRUNC) != 0) {
    file.use = Use::overwrite;
  } else if ((flags & (O_ACCMODE | O_CREAT)) != 0) {
    file.use = Use::write;
  }
}

}  // namespace

std::vector<FileArgument> files_of_call(long number, const CallArguments& arguments) {
  const auto call = std::ranges::find(kFileCalls, number, &FileCall::number);
  if (call == kFileCalls.end()) fail(ENOSYS);
  std::vector files{call->first};
  if (call->second) files.push_back(*call->second);
  const uint64_t flags = call->flags == Flags::none ? 0 : arguments[call->flags_position];
  switch (call->flags) {
    case Flags::none:
      break;
    case Flags::open:
      apply_open_flags(files[0], flags);
      break;
    case Flags::at:
    case Flags::link:
      files[0].follow = call->flags == Flags::link ? (flags & AT_SYMLINK_FOLLOW) != 0
                                                   : (flags & AT_SYMLINK_NOFOLLOW) == 0;
      files[0].may_be_empty = (flags & AT_EMPTY_PATH) != 0;
      break;
    case Flags::rename:
      if ((flags & RENAME_NOREPLACE) != 0) files[1].use = Use::create;
      if ((flags & RENAME_EXCHANGE) != 0) files[1].use = Use::move;
      break;
  }
  return files;
}

std::vector<sock_filter> call_filter() {
  std::vector<sock_filter> filter;
  const auto load = [&](uint32_t offset) {
    filter.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, offset});
  };
  const auto answer = [&](uint32_t action) { filter.push_back({BPF_RET | BPF_K, 0, 0, action}); };
  const auto answer_if = [&](uint16_t test, bool holds, uint64_t value, uint32_t action) {
    filter.push_back({static_cast<uint16_t>(BPF_JMP | test | BPF_K), static_cast<uint8_t>(!holds),
                      static_cast<uint8_t>(holds), static_cast<uint32_t>(value)});
    answer(action);
  };
  constexpr uint32_t kMissing = SECCOMP_RET_ERRNO | ENOSYS;
  constexpr uint32_t kForbidden = SECCOMP_RET_ERRNO | EPERM;

  load(offsetof(seccomp_data, arch));
  answer_if(BPF_JEQ, false, AUDIT_ARCH_X86_64, kMissing);
  load(offsetof(seccomp_data, nr));
  answer_if(BPF_JGT, true, kLastKnownCall, kMissing);
  for (const FileCall& call : kFileCalls) answer_if(BPF_JEQ, true, call.number, SECCOMP_RET_TRACE);
  for (const long number : {kOpenat2, kIoUringSetup}) answer_if(BPF_JEQ, true, number, kMissing);
  // After most of these, a path would mean another file to the program than to us.
  for (const long number : {SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_setns,
                            SYS_open_by_handle_at, SYS_acct, SYS_swapon}) {
    answer_if(BPF_JEQ, true, number, kForbidden);
  }
  for (const long number : kNewMountCalls) answer_if(BPF_JEQ, true, number, kForbidden);
  answer_if(BPF_JEQ, false, SYS_ioctl, SECCOMP_RET_ALLOW);
  load(offsetof(seccomp_data, args) + sizeof(uint64_t));
  for (const uint64_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR}) {
    answer_if(BPF_JEQ, true, request, kForbidden);
  }
  answer(SECCOMP_RET_ALLOW);
  return filter;
}

}  // namespace numtrace::sandbox
