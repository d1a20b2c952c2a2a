#pragma once

// The file system as a rerun sees it. It reads the user's files, and what it changes is a private
// copy. Only the proof's folder is changed in place.

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "prover/sandbox/copies.h"

namespace numtrace::sandbox {

// What a system call does with a path.
enum class Use : uint8_t {
  look,       // stat, readlink, exec
  read,       // Opens a file, or a folder to list it.
  enter,      // chdir
  write,      // Opens a file that may be new, and keeps its content.
  overwrite,  // Likewise, but empties it.
  create,     // Fails if the name is taken.
  change,     // Its size, mode, times or links.
  remove,
  move,     // The source of a rename.
  replace,  // Its target.
};

class Overlay {
 public:
  // `kept` is the proof's folder, as a canonical path.
  explicit Overlay(std::string kept);

  // The path that the kernel must be given in place of this absolute one, or nothing if the
  // program's own will do. `thread` is whom /proc/self means. Throws std::system_error with the
  // error that the call is to return.
  std::optional<std::string> redirect(pid_t thread, const std::string& path, bool follow, Use use);

  // Whether an open file, named by its link in /proc, is none of the user's.
  [[nodiscard]] bool may_change(const std::string& link) const;

 private:
  struct Place {
    std::string path;  // Without links. The root is empty.
    Entry entry;
    bool diverted = false;  // The kernel would not get here by the program's path.
  };

  [[nodiscard]] bool is_direct(const std::string& path) const;
  [[nodiscard]] Entry find(pid_t thread, const std::string& path) const;
  [[nodiscard]] Place resolve(pid_t thread, const std::string& path, bool follow) const;
  std::string prepare(const Place& place, Use use);
  std::string prepare_existing(const Place& place, Use use);

  std::string kept_;
  Copies copies_;
};

}  // namespace numtrace::sandbox
