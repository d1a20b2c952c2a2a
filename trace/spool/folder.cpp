#include "trace/spool/folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "trace/redact.h"
#include "trace/text.h"

namespace numtrace {

std::string short_id(std::string_view text) {
  std::array<char, 9> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x", static_cast<uint32_t>(hash_text(text)));
  return digits.data();
}

std::string short_id(const ProcessIdentity& process) {
  return short_id(std::string_view(reinterpret_cast<const char*>(&process), sizeof process));
}

std::string output_name(const std::string& out, const LaunchDescription& launch) {
  return out.empty() ? "numtrace-" + launch.run_id + ".h5" : out;
}

std::filesystem::path output_path(const std::string& out, const LaunchDescription& launch) {
  auto output = std::filesystem::path(launch.directory) / output_name(out, launch);
  std::error_code unreachable;
  const auto status = std::filesystem::status(output, unreachable);
  if (!output.has_filename() || is_directory(status)) {
    throw std::runtime_error("cannot write " + output.string() + ": it names a folder");
  }
  if (exists(status) && !is_regular_file(status)) {
    throw std::runtime_error("cannot write " + output.string() + ": it is not a regular file");
  }
  return output;
}

std::filesystem::path spool_folder_path(const std::filesystem::path& output,
                                        const ProcessIdentity& launcher) {
  return output.string() + "." + short_id(launcher) + std::string(kSpoolFolderExtension);
}

std::filesystem::path output_of_spool_folder(const std::filesystem::path& folder) {
  return folder.parent_path() / folder.stem().stem();
}

bool is_spool_folder(const std::filesystem::path& path) {
  std::error_code unreadable;
  return path.extension() == kSpoolFolderExtension && path.stem().has_extension() &&
         std::filesystem::is_directory(path, unreadable);
}

std::filesystem::path spare_output(const std::filesystem::path& folder) {
  const auto output = output_of_spool_folder(folder);
  std::string id = folder.stem().extension().string();
  id.replace(0, 1, "-");
  return output.parent_path() / (output.stem().string() + id + output.extension().string());
}

std::filesystem::path node_output(const std::filesystem::path& output, uint32_t node) {
  return output.parent_path() /
         (output.stem().string() + ".node" + std::to_string(node) + output.extension().string());
}

std::vector<std::filesystem::path> existing_outputs(const std::filesystem::path& output) {
  std::vector<std::filesystem::path> found;
  std::error_code unreadable;
  const std::string prefix = output.stem().string() + ".node";
  for (const auto& entry : std::filesystem::directory_iterator(
           output.has_parent_path() ? output.parent_path() : ".", unreadable)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    const auto node = parse_unsigned(split(std::string_view(name).substr(prefix.size()), '.')[0]);
    const auto path = node_output(output, static_cast<uint32_t>(node.value_or(0)));
    if (path.filename() == name) found.push_back(path);
  }
  std::ranges::sort(found);
  if (std::filesystem::exists(output, unreadable)) found.insert(found.begin(), output);
  return found;
}

std::string file_stamp(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return std::to_string(status.st_ino) + "-" + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

std::unique_ptr<SpoolWriter> create_spool_folder(const std::filesystem::path& folder,
                                                 const LaunchDescription& launch) {
  if (mkdir(folder.c_str(), 0777) != 0) {
    const int error = errno;
    if (error == EEXIST) return nullptr;
    throw std::runtime_error("cannot write " + output_of_spool_folder(folder).string() + ": " +
                             error_text(error));
  }
  auto spool = std::make_unique<SpoolWriter>(folder / kRunSpoolName, launch.launcher);
  std::string command;
  for (const auto& argument : redact_command(launch.command)) command += argument + '\0';
  spool->add_manifest(kCommandKey, command);
  spool->add_manifest(kRunIdKey, launch.run_id);
  spool->add_manifest("directory", redact_text(launch.directory));
  spool->add_manifest("numtrace", NUMTRACE_VERSION);
  if (launch.force) {
    std::string stamps;
    for (const auto& old : existing_outputs(output_of_spool_folder(folder))) {
      if (std::filesystem::is_regular_file(old)) stamps += file_stamp(old) + '\0';
    }
    spool->add_manifest(kReplacesKey, stamps);
  }
  return spool;
}

}  // namespace numtrace
