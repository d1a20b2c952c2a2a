#pragma once

// Who turns a spool folder into a trace. Owners are numbered files, which only one process can
// create, on shared file systems too. The next number may be claimed once the last owner is gone.

#include <chrono>
#include <filesystem>

namespace numtrace {

// From another machine, an owner counts as gone once we have waited this long for a heartbeat.
inline constexpr std::chrono::seconds kHeartbeatTimeout{30};
inline constexpr std::chrono::seconds kHeartbeatInterval{1};

// Whether this process owns the folder now. With `from_parent`, it may take it from its parent.
bool claim_spool_folder(const std::filesystem::path& folder, bool from_parent = false);

// Both tell other machines that the owner is alive, and are cheap enough to call often. The second
// is for while the job runs: it also frees the spools if the disk is nearly full.
void heartbeat(const std::filesystem::path& folder);
void heartbeat_and_check_disk(const std::filesystem::path& folder);

}  // namespace numtrace
