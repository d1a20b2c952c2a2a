#include "collector/publish.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <tuple>

#include "store/manifest.h"
#include "store/read/stored_trace.h"
#include "store/write/new_trace.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/file.h"
#include "util/text.h"

namespace numtrace {
namespace {

// Holds the trace's name and its stamp, each ended by NUL.
constexpr const char* kProvisionalNote = "provisional";

// Differs once a file has been replaced.
std::string file_stamp(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return std::to_string(status.st_ino) + "-" + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

void withdraw_provisional_trace(const std::filesystem::path& folder) {
  const auto note = split_terminated(try_read_file(folder / kProvisionalNote).value_or(""));
  if (note.size() != 2) return;
  const auto trace = output_of_spool_folder(folder).replace_filename(note[0]);
  if (file_stamp(trace) == note[1]) std::filesystem::remove(trace);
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

}  // namespace

std::filesystem::path publish_trace(const NewTrace& trace, const std::filesystem::path& folder,
                                    const std::string& part, bool is_provisional) {
  withdraw_provisional_trace(folder);
  const auto output = output_of_spool_folder(folder);
  auto path = part_output(output, part);
  // A job's file must not come to lie beside another job's parts, or hide them.
  const bool is_hidden =
      part.empty() ? !existing_outputs(output).empty() : std::filesystem::exists(output);
  if (is_hidden || !trace.publish(path, false)) {
    path = part_output(spare_output(folder), part);
    std::ignore = trace.publish(path, true);
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Readers tell by this that it came later.
  }
  if (is_provisional) {
    std::ofstream(folder / kProvisionalNote)
        << path.filename().string() << '\0' << file_stamp(path) << '\0';
  }
  return path;
}

bool has_provisional_trace(const std::filesystem::path& folder) {
  return std::filesystem::exists(folder / kProvisionalNote);
}

std::vector<std::filesystem::path> later_recordings(const std::filesystem::path& name) {
  const auto files = existing_outputs(name);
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
  std::vector<std::filesystem::path> names;
  for (const auto& [time, spare] : later) names.push_back(spare);
  return names;
}

}  // namespace numtrace
