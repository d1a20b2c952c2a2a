#include "util/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace numtrace {

std::optional<std::string> try_read_file(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  ssize_t size = 0;
  while ((size = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()))) > 0) {
    text.append(block.data(), static_cast<size_t>(size));
  }
  close(file);
  return size < 0 ? std::nullopt : std::optional(std::move(text));
}

std::string read_file(const std::filesystem::path& path) {
  if (auto text = try_read_file(path)) return std::move(*text);
  throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  if (FILE* file = std::fopen(path.c_str(), "wbe")) {
    const bool is_whole =
        content.empty() || std::fwrite(content.data(), content.size(), 1, file) == 1;
    if (std::fclose(file) == 0 && is_whole) return;
  }
  throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    paths.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace numtrace
