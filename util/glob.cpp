#include "util/glob.h"

#include <fnmatch.h>
#include <glob.h>

#include <string>

namespace numtrace {

bool glob_matches(std::string_view glob, std::string_view text) {
  std::string pattern;
  for (const char c : glob) {
    if (c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::vector<std::filesystem::path> expand_glob(const std::filesystem::path& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), 0, nullptr, &matches);
  std::vector<std::filesystem::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

}  // namespace numtrace
