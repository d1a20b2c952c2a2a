#include "trace/spool/folder.h"

#include <sys/stat.h>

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

std::filesystem::path output_path(const std::string& out, const std::string& run_id) {
  return std::filesystem::absolute(out.empty() ? "numtrace-" + run_id + ".h5" : out);
}

std::filesystem::path spool_folder_path(const std::filesystem::path& output,
                                        const ProcessIdentity& launcher) {
  return output.string() + "." + short_id(launcher) + std::string(kSpoolFolderExtension);
}

std::filesystem::path output_of_spool_folder(const std::filesystem::path& folder) {
  return folder.parent_path() / folder.stem().stem();
}

std::filesystem::path spare_output(const std::filesystem::path& folder) {
  const auto output = output_of_spool_folder(folder);
  std::string id = folder.stem().extension().string();
  id.replace(0, 1, "-");
  return output.parent_path() / (output.stem().string() + id + output.extension().string());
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
  if (launch.force) spool->add_manifest(kForceKey, "1");
  return spool;
}

}  // namespace numtrace
