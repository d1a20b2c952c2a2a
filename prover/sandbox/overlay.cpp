#include "prover/sandbox/overlay.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>
#include <vector>

#include "util/text.h"

namespace numtrace::sandbox {
namespace {

constexpr int kMaxLinks = 40;  // As in the kernel.

// `names` holds what is left of a path, last name first.
void push_names(std::vector<std::string>& names, std::string_view path) {
  const auto parts = split(path, '/');
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (!part->empty() && *part != ".") names.emplace_back(*part);
  }
}

// /proc/self means another process here than in the program.
std::string as_seen_by(pid_t thread, const std::string& path) {
  for (const std::string self : {"/proc/self", "/proc/thread-self"}) {
    if (is_within(path, self)) return "/proc/" + std::to_string(thread) + path.substr(self.size());
  }
  return path;
}

// A link in /proc may lead to a pipe or a deleted file, which no path names.
bool leads_to(const std::string& link, const std::string& target) {
  std::error_code unnamed;
  return target.starts_with('/') && std::filesystem::equivalent(link, target, unnamed);
}

}  // namespace

Overlay::Overlay(std::string kept) : kept_(std::move(kept)), copies_(kept_) {}

std::optional<std::string> Overlay::redirect(pid_t thread, const std::string& path, bool follow,
                                             Use use) {
  const bool names_folder = path.ends_with('/') || path.ends_with("/.");
  const bool acts_on_name = use == Use::create || use == Use::remove || use == Use::move;
  const Place place = resolve(thread, path, follow || (names_folder && !acts_on_name));
  // A program that walks its own folder must not find the whole file system inside it.
  if (const auto nothing = copies_.cover_for(place.path)) return nothing;
  const std::string real = is_direct(place.path) ? place.path : prepare(place, use);
  if (real == place.path && !place.diverted) return std::nullopt;
  return names_folder || real.empty() ? real + '/' : real;
}

bool Overlay::may_change(const std::string& link) const {
  const std::string target = std::filesystem::read_symlink(link);
  struct stat status {};
  check(stat(link.c_str(), &status));
  return status.st_nlink == 0 || !target.starts_with('/') || is_direct(target) ||
         copies_.holds(target);
}

bool Overlay::is_direct(const std::string& path) const {
  return is_within(path, kept_) || is_within(path, "/proc");
}

Entry Overlay::find(pid_t thread, const std::string& path) const {
  return is_direct(path) ? original_entry(as_seen_by(thread, path)) : copies_.find(path);
}

Overlay::Place Overlay::resolve(pid_t thread, const std::string& path, bool follow) const {
  std::vector<std::string> names;
  push_names(names, path);
  Place place{.entry = find(thread, "")};
  for (int links = 0; !names.empty();) {
    if (!place.entry.exists()) fail(ENOENT);
    if (!S_ISDIR(place.entry.mode)) fail(ENOTDIR);
    const std::string folder = place.path;
    place.path = names.back() == ".." ? parent_of(folder) : folder + '/' + names.back();
    names.pop_back();
    if (copies_.is_root(place.path)) place = {.diverted = true};  // From getcwd(), or /proc.
    place.entry = find(thread, place.path);
    place.diverted |= place.entry.layer == Layer::copy;
    if (!S_ISLNK(place.entry.mode) || (names.empty() && !follow)) continue;

    if (++links > kMaxLinks) fail(ELOOP);
    const std::string link = place.entry.layer == Layer::copy ? copies_.path_of(place.path)
                                                              : as_seen_by(thread, place.path);
    const std::string target = std::filesystem::read_symlink(link);
    if (is_within(folder, "/proc") && !target.starts_with("self/") && !leads_to(link, target)) {
      if (!names.empty()) fail(ENOENT);
      break;
    }
    push_names(names, target);
    place.path = target.starts_with('/') ? "" : folder;
    place.entry = find(thread, place.path);
  }
  return place;
}

std::string Overlay::prepare(const Place& place, Use use) {
  if (place.entry.exists()) return prepare_existing(place, use);
  if (use != Use::write && use != Use::overwrite && use != Use::create && use != Use::replace) {
    fail(ENOENT);
  }
  copies_.open_for_changes(parent_of(place.path));
  return copies_.path_of(place.path);
}

std::string Overlay::prepare_existing(const Place& place, Use use) {
  const std::string& path = place.path;
  const auto [mode, layer] = place.entry;
  std::string copy = copies_.path_of(path);
  switch (use) {
    case Use::read:
      if (layer == Layer::both) copies_.list_in_copy(path);
      [[fallthrough]];
    case Use::look:
      return layer == Layer::original ? path : copy;
    case Use::enter:  // So that getcwd() gives the name that the program knows.
      return layer != Layer::copy || (S_ISDIR(mode) && is_real_folder(path)) ? path : copy;
    case Use::create:
      fail(EEXIST);
    case Use::write:
    case Use::overwrite:
      if (layer == Layer::original && (S_ISCHR(mode) || S_ISFIFO(mode))) return path;
      if (layer != Layer::copy) check(access(path.c_str(), W_OK));
      [[fallthrough]];
    case Use::change:
      copies_.make(path, use != Use::overwrite);
      return copy;
    case Use::remove:
    case Use::move:
    case Use::replace:
      if (is_within(kept_, path)) fail(EBUSY);
      copies_.open_for_changes(parent_of(path));
      // Or the original would show again once the copy has gone.
      if (use != Use::replace && original_entry(path).exists()) {
        copies_.list_in_copy(parent_of(path));
      }
      if (S_ISDIR(mode)) copies_.list_in_copy(path);
      if (use == Use::move) copies_.make_tree(path);
      return copy;
  }
  fail(EINVAL);
}

}  // namespace numtrace::sandbox
