#include "collector/publish.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>
#include <tuple>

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

}  // namespace numtrace
