#pragma once

// Whole files and folders. Reading uses no streams, so that the injected library can do it.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numtrace {

// Throws std::system_error, which names the file and the cause.
std::string read_file(const std::filesystem::path& path);

// For a file that may be missing, or vanish while it is read, as those in /proc do.
std::optional<std::string> try_read_file(const std::filesystem::path& path);

// Creates or replaces the file. Throws std::system_error, which names the file and the cause.
void write_file(const std::filesystem::path& path, std::string_view content);

// The paths in a folder, sorted. Empty if the folder cannot be listed.
std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder);

}  // namespace numtrace
