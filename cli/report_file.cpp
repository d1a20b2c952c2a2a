#include "cli/report_file.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "util/text.h"

namespace numtrace {
namespace {

std::runtime_error cannot_write(const std::string& path, const std::string& cause) {
  return std::runtime_error("cannot write " + path + ": " + cause);
}

bool is_hdf5_file(const std::string& path) {
  std::string signature(4, '\0');
  return std::filesystem::is_regular_file(path) &&
         std::ifstream(path, std::ios::binary).read(signature.data(), 4) && signature == "\x89HDF";
}

}  // namespace

void check_report_path(const std::string& path) {
  if (std::filesystem::is_directory(path)) throw cannot_write(path, error_text(EISDIR));
  if (is_hdf5_file(path)) throw cannot_write(path, "it is a trace");
  const auto target = std::filesystem::exists(path) ? std::filesystem::path(path)
                                                    : std::filesystem::absolute(path).parent_path();
  if (access(target.c_str(), W_OK) != 0) throw cannot_write(path, error_text(errno));
}

}  // namespace numtrace
