#include "inject/run/library_path.h"

#include <dlfcn.h>

namespace numtrace {

const std::filesystem::path& library_path() {
  static const auto* path = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&library_path), &library);
    std::error_code no_directory;
    return new std::filesystem::path(std::filesystem::absolute(library.dli_fname, no_directory));
  }();
  return *path;
}

}  // namespace numtrace
