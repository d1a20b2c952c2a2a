#pragma once

// Who turns a spool folder into a trace. Owners are numbered files, which only one process can
// create, on shared file systems too. The next number may be claimed once the last owner is gone.

#include <chrono>
#include <filesystem>

namespace numtrace {

// From another machine, an owner counts as gone after this long without a heartbeat.
inline constexpr std::chrono::seconds kHeartbeatTimeout{30};
inline constexpr std::chrono::seconds kHeartbeatInterval{3};

// Whether this process owns the folder now. With `from_parent`, it may take it from its parent.
bool claim_spool_folder(const std::filesystem::path& folder, bool from_parent = false);

// Cheap enough to call often.
void heartbeat(const std::filesystem::path& folder);

}  // namespace numtrace
