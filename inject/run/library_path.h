#pragma once

#include <filesystem>

namespace numtrace {

// The absolute path of libnumtrace.so. Call it first when the library is loaded, since the loader
// may know only a relative one and the program may change its directory.
const std::filesystem::path& library_path();

}  // namespace numtrace
