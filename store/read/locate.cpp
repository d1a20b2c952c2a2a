#include "store/read/locate.h"

#include "trace/outputs.h"
#include "util/file.h"
#include "util/glob.h"

namespace numtrace {

std::vector<std::filesystem::path> locate_trace_files(const std::filesystem::path& name) {
  try {
    if (std::filesystem::is_directory(name)) {
      auto files = folder_entries(name);
      std::erase_if(files, [](const auto& path) { return path.extension() != ".h5"; });
      if (files.empty()) throw TraceError(name.string() + ": the folder holds no .h5 file");
      return files;
    }
    if (std::filesystem::exists(name)) return {name};
    if (auto parts = existing_outputs(name); !parts.empty()) return parts;
  } catch (const std::filesystem::filesystem_error& error) {
    throw TraceError(name.string() + ": " + error.code().message());
  }
  if (!has_wildcards(name.string())) return {name};  // Opening it will say what is wrong.
  auto files = expand_glob(name);
  if (files.empty()) throw TraceError(name.string() + ": no file matches");
  return files;
}

}  // namespace numtrace
