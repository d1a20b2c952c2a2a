#pragma once

// A rerun's private copies of files. They lie in a tree that repeats the originals' paths, in which
// a folder either adds to its original or lists everything itself. In the second kind, an empty
// placeholder stands for each original that has not been copied, so that listing and removing work.
//
// Paths are absolute and free of links, and the root is empty. Failures throw std::system_error.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

namespace numtrace::sandbox {

enum class Layer : uint8_t { original, copy, both };

struct Entry {
  mode_t mode = 0;
  Layer layer = Layer::original;  // `both` is a folder whose copy adds to the original.

  [[nodiscard]] bool exists() const { return mode != 0; }
};

class Copies {
 public:
  // Keeps them in a new folder inside this one, until it is destroyed.
  explicit Copies(const std::string& folder);

  [[nodiscard]] Entry find(const std::string& path) const;
  [[nodiscard]] std::string path_of(const std::string& original) const;

  // These three take real paths, which may lead into the tree.
  [[nodiscard]] bool holds(const std::string& path) const;
  [[nodiscard]] bool is_root(const std::string& path) const;
  // An empty folder to show in place of the one that holds the tree.
  [[nodiscard]] std::optional<std::string> cover_for(const std::string& path) const;

  // Lets names be added to a folder, if the original would.
  void open_for_changes(const std::string& folder);
  // Makes a folder's copy list all that is in it.
  void list_in_copy(const std::string& folder);
  // Copies what has no copy yet.
  void make(const std::string& path, bool with_content);
  void make_tree(const std::string& path);

 private:
  class Store {
   public:
    explicit Store(const std::string& parent);
    ~Store();
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;

    std::string folder;
    std::string tree;
  };

  [[nodiscard]] const Store& store_of(const std::string& path) const;
  void make_folder(const std::string& folder);

  Store on_disk_;
  // GPU drivers pin what is shared through /dev/shm, which they cannot do with a file on a disk.
  Store in_memory_;
  std::set<std::string> adding_folders_;
  std::set<std::string> placeholder_folders_;
};

Entry original_entry(const std::string& path);
// Whether the kernel finds a folder at exactly this path.
bool is_real_folder(const std::string& path);
bool is_within(const std::string& path, const std::string& folder);
std::string parent_of(const std::string& path);

[[noreturn]] void fail(int error);
// Takes the result of a system call.
void check(long result);

}  // namespace numtrace::sandbox
