#include "trace/spool/folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "trace/outputs.h"
#include "util/redact.h"
#include "util/text.h"

namespace numtrace {
namespace {

constexpr std::string_view kElsewherePrefix = "numtrace-spools-";

std::string chosen_spool_root() { return environment_variable("NUMTRACE_SPOOL_FOLDER"); }

std::filesystem::path separate_spool_root(std::string root) {
  if (root.empty()) root = environment_variable("TMPDIR");
  return std::filesystem::absolute(root.empty() ? "/tmp" : root) /
         (std::string(kElsewherePrefix) + std::to_string(geteuid()));
}

std::filesystem::path under_spool_root(const std::filesystem::path& path,
                                       const std::string& chosen_root = chosen_spool_root()) {
  return separate_spool_root(chosen_root) /
         std::filesystem::weakly_canonical(std::filesystem::absolute(path)).relative_path();
}

// Others may write to the folder that it lies in.
void make_own_folder(const std::filesystem::path& folder) {
  struct stat status {};
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw std::runtime_error("cannot write " + folder.string() + ": " + error_text(errno));
  }
  if (lstat(folder.c_str(), &status) != 0 || status.st_uid != geteuid()) {
    throw std::runtime_error(folder.string() + " belongs to another user");
  }
}

std::filesystem::path folder_beside(const std::filesystem::path& output,
                                    const ProcessIdentity& launcher) {
  return output.string() + "." + short_id(launcher) + std::string(kSpoolFolderExtension);
}

}  // namespace

std::string short_id(std::string_view text) {
  std::array<char, 9> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x", static_cast<uint32_t>(hash_text(text)));
  return digits.data();
}

std::string short_id(const ProcessIdentity& process) {
  return short_id(std::string_view(reinterpret_cast<const char*>(&process), sizeof process));
}

std::string own_run_id(const ProcessIdentity& launcher, const Placement& placement) {
  if (!placement.is_one_of_several) return short_id(launcher);
  // On one machine, what tells a job from the one before it may be only its ranks' parent.
  const bool is_named =
      !scheduler_job_id().empty() || placement.node_count > 1 || placement.has_remote_ranks;
  return short_id(shared_job_id() +
                  (is_named ? "" : short_id(identify_process(parent_process(launcher.pid)))));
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
                                        const ProcessIdentity& launcher,
                                        const std::string& chosen_root) {
  auto beside = folder_beside(output, launcher);
  const auto trace_folder = std::filesystem::absolute(output).parent_path();
  // If the trace cannot be written either, creating this folder says so before the job runs.
  if (access(trace_folder.c_str(), W_OK) != 0) return beside;
  if (chosen_root.empty() && !refuses_mappings(trace_folder)) return beside;
  make_own_folder(separate_spool_root(chosen_root));
  std::filesystem::create_directories(under_spool_root(trace_folder, chosen_root));
  return under_spool_root(beside, chosen_root);
}

std::filesystem::path existing_spool_folder(const std::filesystem::path& output,
                                            const ProcessIdentity& launcher) {
  const auto beside = folder_beside(output, launcher);
  for (const auto& folder : {beside, under_spool_root(beside)}) {
    if (is_spool_folder(folder)) return folder;
  }
  return {};
}

std::vector<std::filesystem::path> spool_folders_for(const std::filesystem::path& trace_folder) {
  const std::filesystem::path here = trace_folder.empty() ? "." : trace_folder;
  std::vector<std::filesystem::path> folders;
  for (const auto& parent : {here, under_spool_root(here)}) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable)) {
      if (!is_spool_folder(entry.path())) continue;
      folders.push_back((parent == here ? trace_folder : parent) / entry.path().filename());
    }
  }
  std::ranges::sort(folders);
  return folders;
}

std::filesystem::path output_of_spool_folder(const std::filesystem::path& folder) {
  std::filesystem::path trace_folder;
  for (const auto& name : folder.parent_path()) {
    trace_folder = name.string().starts_with(kElsewherePrefix) ? "/" : trace_folder / name;
  }
  return trace_folder / folder.stem().stem();
}

bool is_spool_folder(const std::filesystem::path& path) {
  std::error_code unreadable;
  return path.extension() == kSpoolFolderExtension && path.stem().has_extension() &&
         std::filesystem::is_directory(path, unreadable);
}

std::vector<std::filesystem::path> list_process_spools(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == kSpoolExtension && entry.is_regular_file()) {
      paths.push_back(entry.path());
    }
  }
  return paths;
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
  auto spool = std::make_unique<SpoolWriter>(folder / kRunSpoolName, launch.launcher,
                                             CheckedNumber::kLargest);
  std::string command;
  for (const auto& argument : redact_command(launch.command)) command += argument + '\0';
  spool->add_manifest(kCommandKey, command);
  spool->add_manifest(kRunIdKey, launch.run_id);
  spool->add_manifest("directory", redact_text(launch.directory));
  spool->add_manifest("numtrace", NUMTRACE_VERSION);
  if (!scheduler_job_id().empty()) spool->add_manifest(kJobKey, short_id(scheduler_job_id()));
  if (launch.placement.is_one_of_several) {
    spool->add_manifest(kPartKey, own_part(launch.placement));
    spool->add_manifest(kRankKey, std::to_string(launch.placement.rank));
    spool->add_manifest(kWorldSizeKey, std::to_string(launch.placement.world_size));
  }
  return spool;
}

}  // namespace numtrace
