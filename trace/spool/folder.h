#pragma once

// The spools of one launch lie beside the trace that they will become:
//
//   run.h5.<id>.spool/run             a spool for the launch: its command, and how it ended
//   run.h5.<id>.spool/owner.<n>       who will collect it
//   run.h5.<id>.spool/<name>.frames   one for each traced process
//   run.h5.<id>.spool/<name>.stopped  says that the job itself killed that process when it was idle
//
// The id stands for the launcher's process, so two jobs with one output path never share a folder.
// Where files cannot be mapped, that whole path is repeated under <folder>/numtrace-spools-<user>.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "trace/placement.h"
#include "trace/spool/writer.h"
#include "util/process_identity.h"

namespace numtrace {

inline constexpr std::string_view kSpoolFolderExtension = ".spool";
inline constexpr std::string_view kSpoolExtension = ".frames";
inline constexpr std::string_view kStoppedExtension = ".stopped";
inline constexpr std::string_view kRunSpoolName = "run";

// Manifest keys that the collector acts on.
inline constexpr std::string_view kCommandKey = "command";  // Each argument ends with NUL.
inline constexpr std::string_view kCommandPidKey = "command_pid";
inline constexpr std::string_view kBlockKey = "block";          // Where a block of Python begins,
inline constexpr std::string_view kExceptionKey = "exception";  // and what it raised.
inline constexpr std::string_view kRunIdKey = "run_id";
inline constexpr std::string_view kJobKey = "job";  // The same in all parts of a trace.
inline constexpr std::string_view kPartKey = "part";
inline constexpr std::string_view kSpareNameKey = "spare_name";
inline constexpr std::string_view kRankKey = "rank";
inline constexpr std::string_view kWorldSizeKey = "world_size";
inline constexpr std::string_view kAttemptKey = "attempt";
inline constexpr std::string_view kNodeKey = "node";
inline constexpr std::string_view kNodeCountKey = "node_count";
inline constexpr std::string_view kRemoteRanksKey = "remote_ranks";
inline constexpr std::string_view kWorkerKey = "worker";  // "<agent> <local rank> <worker>"

struct LaunchDescription {
  ProcessIdentity launcher;
  std::string run_id;
  std::vector<std::string> command;
  std::string directory;
  Placement placement{};  // The launcher's own, as under `mpiexec numtrace record`.
};

// Eight hexadecimal digits.
std::string short_id(std::string_view text);
std::string short_id(const ProcessIdentity& process);

// The id of a launch that is its own launcher. The ranks of one job agree on it.
std::string own_run_id(const ProcessIdentity& launcher, const Placement& placement);

// An empty `out` stands for the default name.
std::string output_name(const std::string& out, const LaunchDescription& launch);
// That name from the launch's directory. Throws std::runtime_error if no file can have it.
std::filesystem::path output_path(const std::string& out, const LaunchDescription& launch);

// Where a new launch is to keep its spools. `chosen_root` is the option --spool-folder.
// Throws std::runtime_error.
std::filesystem::path spool_folder_path(const std::filesystem::path& output,
                                        const ProcessIdentity& launcher,
                                        const std::string& chosen_root = {});
// Empty if this launch has none.
std::filesystem::path existing_spool_folder(const std::filesystem::path& output,
                                            const ProcessIdentity& launcher);
// Those of all traces that are to be written into this folder.
std::vector<std::filesystem::path> spool_folders_for(const std::filesystem::path& trace_folder);

std::filesystem::path output_of_spool_folder(const std::filesystem::path& folder);
bool is_spool_folder(const std::filesystem::path& path);
std::vector<std::filesystem::path> list_process_spools(const std::filesystem::path& folder);

// Where a trace goes whose own name is taken: run-<id>.h5.
std::filesystem::path spare_output(const std::filesystem::path& folder);

// Returns the launch's own spool, or nothing if the folder exists. Throws std::runtime_error.
std::unique_ptr<SpoolWriter> create_spool_folder(const std::filesystem::path& folder,
                                                 const LaunchDescription& launch);

}  // namespace numtrace
