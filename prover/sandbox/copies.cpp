#include "prover/sandbox/copies.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "trace/rerun_plan.h"

namespace numtrace::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSharedMemory = "/dev/shm";
// The modification time that marks a placeholder: a moment of 1981, which any file system stores.
constexpr time_t kPlaceholderTime = 357'913'942;

// Its mode is 0 if there is no such file.
struct stat status_of(const std::string& path) {
  struct stat status {};
  if (lstat(path.empty() ? "/" : path.c_str(), &status) != 0 && errno != ENOTDIR &&
      errno != ENOENT) {
    fail(errno);
  }
  return status;
}

void make_empty_file(const std::string& path, mode_t mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  check(file);
  close(file);
}

void set_time(const std::string& path, const timespec& time) {
  const std::array times{time, time};
  check(utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
}

// A program may have left folders that even their owner cannot write.
void remove_tree(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (is_directory(entry.symlink_status(ignored))) chmod(entry.path().c_str(), S_IRWXU);
  }
  fs::remove_all(folder, ignored);
}

}  // namespace

Copies::Store::Store(const std::string& parent) : folder(parent + "/numtrace-rerun-XXXXXX") {
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot write in " + parent);
  }
  tree = folder + "/files";
  fs::create_directory(tree);
  fs::create_directory(folder + "/empty");
}

Copies::Store::~Store() { remove_tree(folder); }

Copies::Copies(const std::string& folder)
    : on_disk_(folder),
      in_memory_(is_real_folder(kSharedMemory) && access(kSharedMemory, W_OK) == 0 ? kSharedMemory
                                                                                   : folder),
      adding_folders_{"", kSharedMemory} {
  fs::create_directories(path_of(kSharedMemory));
  make_empty_file(path_of(kSandboxMarker), S_IRUSR);
}

const Copies::Store& Copies::store_of(const std::string& path) const {
  return is_within(path, kSharedMemory) ? in_memory_ : on_disk_;
}

std::string Copies::path_of(const std::string& original) const {
  return store_of(original).tree + original;
}

bool Copies::holds(const std::string& path) const {
  return is_within(path, on_disk_.tree) || is_within(path, in_memory_.tree);
}

bool Copies::is_root(const std::string& path) const {
  return path == on_disk_.tree || path == in_memory_.tree;
}

std::optional<std::string> Copies::cover_for(const std::string& path) const {
  if (path != on_disk_.folder && path != in_memory_.folder) return std::nullopt;
  return path + "/empty";
}

Entry Copies::find(const std::string& path) const {
  const struct stat copy = status_of(path_of(path));
  if (adding_folders_.contains(path)) return {copy.st_mode, Layer::both};
  const bool is_placeholder = S_ISREG(copy.st_mode)
                                  ? copy.st_size == 0 && copy.st_mtime == kPlaceholderTime
                                  : placeholder_folders_.contains(path);
  if (is_placeholder) return original_entry(path);
  if (copy.st_mode != 0) return {copy.st_mode, Layer::copy};
  const std::string folder = parent_of(path);
  const bool lists_everything = !adding_folders_.contains(folder) &&
                                !placeholder_folders_.contains(folder) &&
                                status_of(path_of(folder)).st_mode != 0;
  return lists_everything ? Entry{0, Layer::copy} : original_entry(path);
}

void Copies::make_folder(const std::string& folder) {
  const Entry entry = find(folder);
  if (entry.layer != Layer::original) return;
  make_folder(parent_of(folder));
  const std::string copy = path_of(folder);
  if (placeholder_folders_.erase(folder) == 0) check(mkdir(copy.c_str(), S_IRWXU));
  adding_folders_.insert(folder);
  chmod(copy.c_str(), (entry.mode & ALLPERMS) | S_IRWXU);
}

void Copies::open_for_changes(const std::string& folder) {
  if (find(folder).layer != Layer::copy) check(access((folder + '/').c_str(), W_OK));
  make_folder(folder);
}

void Copies::list_in_copy(const std::string& folder) {
  make_folder(folder);
  if (!adding_folders_.contains(folder)) return;
  for (const auto& entry : fs::directory_iterator(folder + '/')) {
    const std::string original = entry.path();
    const std::string copy = path_of(folder) + '/' + entry.path().filename().string();
    if (status_of(copy).st_mode != 0) continue;
    std::error_code vanished;
    if (entry.is_symlink(vanished)) {
      fs::copy_symlink(original, copy);
    } else if (entry.is_directory(vanished)) {
      check(mkdir(copy.c_str(), S_IRWXU));
      if (copy == path_of(original)) placeholder_folders_.insert(original);
    } else {
      make_empty_file(copy, S_IRUSR);
      set_time(copy, {kPlaceholderTime, 0});
    }
  }
  adding_folders_.erase(folder);
}

void Copies::make(const std::string& path, bool with_content) {
  const auto [mode, layer] = find(path);
  if (layer != Layer::original) return;
  if (S_ISDIR(mode)) return make_folder(path);
  if (!S_ISREG(mode) && !S_ISLNK(mode)) fail(EPERM);
  make_folder(parent_of(path));
  // A full disk must not leave half a copy in the tree.
  const std::string unfinished = store_of(path).folder + "/unfinished";
  fs::remove(unfinished);
  if (with_content || S_ISLNK(mode)) {
    fs::copy(path, unfinished, fs::copy_options::copy_symlinks);
    set_time(unfinished, status_of(path).st_mtim);
  } else {
    make_empty_file(unfinished, (mode & ACCESSPERMS) | S_IWUSR);
  }
  fs::rename(unfinished, path_of(path));
}

void Copies::make_tree(const std::string& path) {
  if (!S_ISDIR(find(path).mode)) return make(path, true);
  list_in_copy(path);
  for (const auto& entry : fs::directory_iterator(path_of(path))) {
    make_tree(path + '/' + entry.path().filename().string());
  }
}

Entry original_entry(const std::string& path) { return {status_of(path).st_mode, Layer::original}; }

bool is_real_folder(const std::string& path) {
  std::error_code missing;
  return path.empty() || (fs::canonical(path, missing) == path && fs::is_directory(path, missing));
}

bool is_within(const std::string& path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

void fail(int error) { throw std::system_error(error, std::generic_category()); }

void check(long result) {
  if (result < 0) fail(errno);
}

}  // namespace numtrace::sandbox
