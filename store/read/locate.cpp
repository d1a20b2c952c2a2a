#include "store/read/locate.h"

#include <algorithm>
#include <map>
#include <string>

#include "collector/collect.h"
#include "collector/publish.h"
#include "store/manifest.h"
#include "store/read/stored_trace.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/file.h"
#include "util/glob.h"

namespace numtrace {
namespace {

using Paths = std::vector<std::filesystem::path>;

// Whether the folder's trace is going to be called `name`, which lies where that trace will.
bool becomes(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const auto is_called = [&](const std::filesystem::path& output) {
    return output.filename() == name.filename() ||
           part_output(output, part_of_file(name)).filename() == name.filename();
  };
  if (is_called(spare_output(folder))) return true;
  return is_called(output_of_spool_folder(folder)) &&
         (!std::filesystem::exists(name) || has_provisional_trace(folder));
}

// The name under which this file was written because its own was taken; otherwise empty.
std::filesystem::path spare_name_of(const std::filesystem::path& file) {
  try {
    Run run;
    open_stored_trace(file, run);
    const auto spare = file.parent_path() / manifest_text(run.manifest, kSpareNameKey);
    return part_output(spare, part_of_file(file)) == file ? spare : "";
  } catch (const TraceError&) {
    return {};
  }
}

Paths locate_by_name(const std::filesystem::path& name) {
  // The oldest launch has the first claim to the name.
  Paths folders = spool_folders_for(name.parent_path());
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
  for (const auto& spools : spool_folders_for(folder)) finish_collecting(spools);
  Paths files = folder_entries(folder);
  std::erase_if(files, [](const auto& path) { return path.extension() != ".h5"; });
  if (files.empty()) throw TraceError(folder.string() + ": the folder holds no .h5 file");
  return files;
}

Paths locate_by_glob(const std::filesystem::path& pattern) {
  // A part does not exist before its spools are collected: run.node*.h5 is in run.h5.*.
  const std::string file_name = pattern.filename();
  const std::string stem =
      file_name.substr(0, std::min(file_name.find(".node"), file_name.find(".rank")));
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

std::vector<std::filesystem::path> later_recordings(const std::filesystem::path& name) {
  const Paths files = existing_outputs(name);
  if (files.empty() || std::filesystem::is_directory(name)) return {};
  const auto time_of = [](const std::filesystem::path& path) {
    std::error_code removed;
    return std::filesystem::last_write_time(path, removed);
  };
  const auto written = time_of(*std::ranges::max_element(files, {}, time_of));
  std::multimap<std::filesystem::file_time_type, std::filesystem::path> later;
  const std::string prefix = name.stem().string() + '-';
  for (const auto& file : folder_entries(name.parent_path())) {
    if (!file.filename().string().starts_with(prefix) || time_of(file) < written) continue;
    const auto spare = spare_name_of(file);
    const size_t length = name.filename().string().size() + 1 + short_id("").size();
    if (spare.filename().string().size() == length) later.emplace(time_of(file), spare);
  }
  for (const auto& folder : spool_folders_for(name.parent_path())) {
    const auto begun = time_of(folder / kRunSpoolName);
    if (output_of_spool_folder(folder).filename() == name.filename() && begun > written) {
      later.emplace(begun, spare_output(folder));
    }
  }
  Paths names;
  for (const auto& [time, spare] : later) names.push_back(spare);
  return names;
}

}  // namespace numtrace
