#pragma once

// The spools of one launch lie beside the trace that they will become:
//
//   run.h5.<id>.spool/run             a spool for the launch: its command, and how it ended
//   run.h5.<id>.spool/owner.<n>       who will collect it
//   run.h5.<id>.spool/<name>.frames   one for each traced process
//
// The id stands for the launcher's process, so two jobs with one output path never share a folder.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "trace/process_identity.h"
#include "trace/spool/writer.h"

namespace numtrace {

inline constexpr std::string_view kSpoolFolderExtension = ".spool";
inline constexpr std::string_view kSpoolExtension = ".frames";
inline constexpr std::string_view kRunSpoolName = "run";

// Manifest keys that the collector acts on.
inline constexpr std::string_view kCommandKey = "command";  // Each argument ends with NUL.
inline constexpr std::string_view kCommandPidKey = "command_pid";
inline constexpr std::string_view kReplacesKey = "replaces";  // File stamps, likewise.
inline constexpr std::string_view kRunIdKey = "run_id";
inline constexpr std::string_view kRankKey = "rank";
inline constexpr std::string_view kWorldSizeKey = "world_size";
inline constexpr std::string_view kAttemptKey = "attempt";
inline constexpr std::string_view kNodeKey = "node";
inline constexpr std::string_view kNodeCountKey = "node_count";

struct LaunchDescription {
  ProcessIdentity launcher;
  std::string run_id;
  std::vector<std::string> command;
  std::string directory;
  bool force = false;
};

// Eight hexadecimal digits.
std::string short_id(std::string_view text);
std::string short_id(const ProcessIdentity& process);

// An empty `out` stands for the default name.
std::string output_name(const std::string& out, const LaunchDescription& launch);
// That name from the launch's directory. Throws std::runtime_error if no file can have it.
std::filesystem::path output_path(const std::string& out, const LaunchDescription& launch);

std::filesystem::path spool_folder_path(const std::filesystem::path& output,
                                        const ProcessIdentity& launcher);
std::filesystem::path output_of_spool_folder(const std::filesystem::path& folder);
bool is_spool_folder(const std::filesystem::path& path);

// Where a trace goes whose own name is taken: run-<id>.h5.
std::filesystem::path spare_output(const std::filesystem::path& folder);

// Where one node's share of a job goes: run.node<n>.h5.
std::filesystem::path node_output(const std::filesystem::path& output, uint32_t node);

// Of `output` and its nodes' files, those that exist, in order.
std::vector<std::filesystem::path> existing_outputs(const std::filesystem::path& output);

// Differs once a file has been replaced.
std::string file_stamp(const std::filesystem::path& path);

// Returns the launch's own spool, or nothing if the folder exists. Throws std::runtime_error.
std::unique_ptr<SpoolWriter> create_spool_folder(const std::filesystem::path& folder,
                                                 const LaunchDescription& launch);

}  // namespace numtrace
