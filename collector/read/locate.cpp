#include "collector/read/locate.h"

#include <glob.h>

#include <algorithm>
#include <string>

#include "collector/collect.h"
#include "collector/write/spool_summary.h"
#include "trace/spool/folder.h"

namespace numtrace {
namespace {

using Paths = std::vector<std::filesystem::path>;

Paths folder_entries(const std::filesystem::path& folder) {
  Paths paths;
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    paths.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(paths);
  return paths;
}

Paths expand_glob(const std::string& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), 0, nullptr, &matches);
  Paths paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

bool replaces_a_trace(const std::filesystem::path& folder) {
  try {
    return !manifest_text(summarize_spool(folder / kRunSpoolName).manifest, kReplacesKey).empty();
  } catch (const SpoolError&) {
    return false;
  }
}

// Whether the folder's trace is going to be called `name`.
bool becomes(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const auto output = output_of_spool_folder(folder);
  if (spare_output(folder) == name) return true;
  const bool is_node_file = name.stem().string().starts_with(output.stem().string() + ".node");
  if (output != name && !is_node_file) return false;
  return !std::filesystem::exists(name) || replaces_a_trace(folder);
}

Paths locate_by_name(const std::filesystem::path& name) {
  // The oldest launch has the first claim to the name.
  Paths folders = folder_entries(name.parent_path());
  std::erase_if(folders, [](const auto& path) { return !is_spool_folder(path); });
  std::ranges::stable_sort(folders, {}, [](const std::filesystem::path& folder) {
    std::error_code removed;
    return std::filesystem::last_write_time(folder / kRunSpoolName, removed);
  });
  for (const auto& folder : folders) {
    if (becomes(folder, name)) finish_collecting(folder);
  }
  return std::filesystem::exists(name) ? Paths{name} : existing_outputs(name);
}

Paths locate_in_folder(const std::filesystem::path& folder) {
  for (const auto& entry : folder_entries(folder)) {
    if (is_spool_folder(entry)) finish_collecting(entry);
  }
  Paths files = folder_entries(folder);
  std::erase_if(files, [](const auto& path) { return path.extension() != ".h5"; });
  if (files.empty()) throw TraceError(folder.string() + ": the folder holds no .h5 file");
  return files;
}

Paths locate_by_glob(const std::filesystem::path& pattern) {
  // A node's file does not exist before its spools are collected: run.node*.h5 is in run.h5.*.
  const std::string file_name = pattern.filename();
  const std::string stem = file_name.substr(0, file_name.find(".node"));
  for (const auto& name : {file_name, stem + pattern.extension().string()}) {
    for (const auto& folder : expand_glob((pattern.parent_path() / name).string() + ".*.spool")) {
      if (is_spool_folder(folder)) finish_collecting(folder);
    }
  }
  Paths files = expand_glob(pattern);
  if (files.empty()) throw TraceError(pattern.string() + ": no file matches");
  return files;
}

}  // namespace

std::vector<std::filesystem::path> locate_trace_files(const std::filesystem::path& name) {
  try {
    if (is_spool_folder(name)) {
      const auto run = finish_collecting(name);
      return run ? Paths{run->path} : locate_trace_files(output_of_spool_folder(name));
    }
    if (std::filesystem::is_directory(name)) return locate_in_folder(name);
    if (Paths files = locate_by_name(name); !files.empty()) return files;
    if (name.string().find_first_of("*?[") != std::string::npos) return locate_by_glob(name);
  } catch (const std::filesystem::filesystem_error& error) {
    throw TraceError(name.string() + ": " + error.code().message());
  }
  return {name};  // Opening it will say what is wrong.
}

}  // namespace numtrace
