#include "trace/outputs.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "util/text.h"

namespace numtrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNodeWord = ".node";
constexpr std::string_view kRankWord = ".rank";
constexpr std::string_view kRestartWord = ".restart";

// Takes the word and a number off the end of `text`, if they are there.
bool take_numbered(std::string_view& text, std::string_view word) {
  const size_t start = text.rfind(word);
  if (start == text.npos || !parse_unsigned(text.substr(start + word.size()))) return false;
  text = text.substr(0, start);
  return true;
}

std::string part_at_end(std::string_view name) {
  std::string_view rest = name;
  take_numbered(rest, kRestartWord);
  if (!take_numbered(rest, kNodeWord) && !take_numbered(rest, kRankWord)) return {};
  return std::string(name.substr(rest.size()));
}

}  // namespace

std::string node_part(uint32_t node) { return std::string(kNodeWord) + std::to_string(node); }
std::string rank_part(uint32_t rank) { return std::string(kRankWord) + std::to_string(rank); }

std::string own_part(const Placement& placement) {
  if (!placement.is_one_of_several) return {};
  if (placement.attempt != 0) {
    return rank_part(placement.rank) + std::string(kRestartWord) +
           std::to_string(placement.attempt);
  }
  return placement.node_count == placement.world_size ? node_part(placement.node)
                                                      : rank_part(placement.rank);
}

fs::path part_output(const fs::path& output, const std::string& part) {
  return output.parent_path() / (output.stem().string() + part + output.extension().string());
}

std::string part_of_file(const fs::path& file) {
  const std::string without_extension = part_at_end(file.filename().string());
  return without_extension.empty() ? part_at_end(file.stem().string()) : without_extension;
}

bool is_part_after_restart(const fs::path& file) {
  return part_of_file(file).find(kRestartWord) != std::string::npos;
}

std::vector<fs::path> existing_outputs(const fs::path& output) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry :
       fs::directory_iterator(output.has_parent_path() ? output.parent_path() : ".", unreadable)) {
    const std::string part = part_of_file(entry.path());
    if (part.empty()) continue;
    const fs::path path = part_output(output, part);
    if (path.filename() == entry.path().filename()) found.push_back(path);
  }
  std::ranges::sort(found);
  if (fs::exists(output, unreadable)) found.insert(found.begin(), output);
  return found;
}

std::vector<fs::path> earlier_outputs(const fs::path& output, const std::string& part) {
  std::vector<fs::path> files = existing_outputs(output);
  const auto may_be_ours = [&](const fs::path& file) {
    const std::string other = part_of_file(file);
    const bool after_restart = part.find(kRestartWord) != std::string::npos;
    return !part.empty() && file != output && other != part &&
           (after_restart || other.starts_with(kNodeWord) == part.starts_with(kNodeWord));
  };
  if (std::ranges::all_of(files, may_be_ours)) files.clear();
  return files;
}

void remove_outputs(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    if (unlink(file.c_str()) == 0 || errno == ENOENT) continue;
    throw std::runtime_error("cannot replace " + file.string() + ": " + error_text(errno));
  }
}

}  // namespace numtrace
