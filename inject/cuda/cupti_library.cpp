#include "inject/cuda/cupti_library.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <filesystem>
#include <string>
#include <vector>

#include "util/glob.h"
#include "util/text.h"

namespace numtrace::cuda {
namespace {

std::vector<std::filesystem::path> loaded_libraries() {
  using Paths = std::vector<std::filesystem::path>;
  Paths paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<Paths*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// Patterns for the folders of the program's own CUDA libraries, loaded or not. Python cannot be
// asked for its search path here, since this thread may be unable to get the GIL.
std::vector<std::string> own_folders(const std::vector<std::filesystem::path>& loaded) {
  std::vector<std::string> folders;
  for (const std::filesystem::path& library : loaded) {
    const std::string& path = library.native();
    if (const size_t wheels = path.rfind("/nvidia/"); wheels != std::string::npos) {
      folders.push_back(path.substr(0, wheels) + "/nvidia/*/lib");
    } else if (library.filename().native().starts_with("libcudart")) {
      folders.push_back(library.parent_path());
    }
  }
  // As it was started: a virtual environment's Python is a link to another one.
  const std::filesystem::path program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string environment = program.parent_path() / "../lib";
  folders.push_back(environment + "/python3*/site-packages/nvidia/*/lib");
  for (const std::filesystem::path& library : loaded) {
    if (const size_t end = library.native().rfind("-packages/"); end != std::string::npos) {
      folders.push_back(library.native().substr(0, end) + "-packages/nvidia/*/lib");
    }
  }
  if (std::error_code absent; std::filesystem::exists(environment + "/../conda-meta", absent)) {
    folders.push_back(environment);
  }
  return folders;
}

void* open_cupti_in(const std::string& folder) {
  const auto matches = expand_glob(folder + "/libcupti.so.1[23]");
  return matches.empty() ? nullptr : dlopen(matches.front().c_str(), RTLD_LAZY);
}

}  // namespace

// Two copies must not be active at once, and the first that is loaded serves every later library
// that needs one of its name, such as a PyTorch that is yet to be imported.
void* open_cupti() {
  const std::vector<std::filesystem::path> loaded = loaded_libraries();
  for (const std::filesystem::path& path : loaded) {
    if (path.filename().native().starts_with("libcupti")) return dlopen(path.c_str(), RTLD_LAZY);
  }
  for (const std::string& folder : own_folders(loaded)) {
    if (void* library = open_cupti_in(folder)) return library;
  }
  // An older CUPTI works with a newer driver, but not the other way round.
  for (const char* name : {"libcupti.so.12", "libcupti.so.13"}) {
    if (void* library = dlopen(name, RTLD_LAZY)) return library;
  }
  for (const std::string& root :
       {environment_variable("CUDA_HOME"), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    for (const char* folder : {"/extras/CUPTI/lib64", "/lib64", "/lib"}) {
      if (void* library = open_cupti_in(root + folder)) return library;
    }
  }
  return nullptr;
}

}  // namespace numtrace::cuda
