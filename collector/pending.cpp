#include "collector/pending.h"

#include <algorithm>
#include <string>

#include "collector/collect.h"
#include "collector/publish.h"
#include "store/read/locate.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/glob.h"

namespace numtrace {
namespace {

// Compares file names only: the caller has chosen spool folders whose traces go beside `name`.
bool will_be_named(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const auto is_called = [&](const std::filesystem::path& output) {
    return output.filename() == name.filename() ||
           part_output(output, part_of_file(name)).filename() == name.filename();
  };
  if (is_called(spare_output(folder))) return true;
  return is_called(output_of_spool_folder(folder)) &&
         (!std::filesystem::exists(name) || has_provisional_trace(folder));
}

void collect_by_name(const std::filesystem::path& name) {
  // The oldest launch has the first claim to the name.
  auto folders = spool_folders_for(name.parent_path());
  std::ranges::stable_sort(folders, {}, [](const std::filesystem::path& folder) {
    std::error_code removed;
    return std::filesystem::last_write_time(folder / kRunSpoolName, removed);
  });
  for (const auto& folder : folders) {
    if (will_be_named(folder, name)) finish_collecting(folder);
  }
}

void collect_by_glob(const std::filesystem::path& pattern) {
  // Spool folders have the whole trace's name: run.node*.h5 comes from run.h5.*.spool.
  const std::string file_name = pattern.filename();
  const std::string stem =
      file_name.substr(0, std::min(file_name.find(".node"), file_name.find(".rank")));
  for (const auto& name : {file_name, stem + pattern.extension().string()}) {
    for (const auto& folder : expand_glob((pattern.parent_path() / name).string() + ".*.spool")) {
      if (is_spool_folder(folder)) finish_collecting(folder);
    }
  }
}

}  // namespace

std::vector<std::filesystem::path> collect_and_locate(const std::filesystem::path& name) {
  try {
    if (is_spool_folder(name)) {
      const auto run = finish_collecting(name);
      return run ? std::vector{run->path} : collect_and_locate(output_of_spool_folder(name));
    }
    if (std::filesystem::is_directory(name)) {
      for (const auto& folder : spool_folders_for(name)) finish_collecting(folder);
    } else {
      collect_by_name(name);
      if (has_wildcards(name.string()) && existing_outputs(name).empty()) collect_by_glob(name);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw TraceError(name.string() + ": " + error.code().message());
  }
  return locate_trace_files(name);
}

}  // namespace numtrace
