#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "cli/doctor/checks.h"
#include "cli/doctor/probe.h"
#include "util/symbol.h"
#include "util/text.h"

namespace numtrace::doctor {
namespace {

std::string python_headers(const std::string& python) {
  if (python.empty()) return {};
  const char* program = "import sysconfig; print('headers:', sysconfig.get_path('include'))";
  return probe_command({python, "-c", program}).after("headers: ");
}

// Does what a spool does. A quota or a file system without shared mappings shows only then.
int write_like_spool(const std::filesystem::path& folder) {
  constexpr size_t kBytes = size_t{1} << 20U;
  const auto need = [](bool done, const char* what) {
    if (!done) throw std::system_error(errno, std::generic_category(), what);
  };
  std::string path = folder / ".numtrace-doctor-XXXXXX";
  const int file = mkstemp(path.data());
  need(file >= 0, "no file can be made there");
  unlink(path.c_str());
  errno = posix_fallocate(file, 0, kBytes);
  need(errno == 0, "no space can be reserved there");
  need(mmap(nullptr, kBytes, PROT_WRITE, MAP_SHARED, file, 0) != MAP_FAILED,
       "its files cannot be mapped");
  return 0;
}

std::string gibibytes(uint64_t bytes) {
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / (1U << 30U));
}

}  // namespace

Diagnosis check_library() {
  const Probe loaded = probe([] {
    injection_variables();
    if (dlopen(injected_library().c_str(), RTLD_NOW) == nullptr)
      throw std::runtime_error(dlerror());
    return 0;
  });
  if (loaded.status == 0) return {Health::ok, "libnumtrace.so loads"};
  return {Health::failed, loaded.cause(), "reinstall numtrace, keeping its bin and lib together"};
}

Diagnosis check_compiler(const std::string& python, const std::filesystem::path& scratch) {
  const std::string chosen = environment_variable("CXX");
  const std::string name = chosen.empty() ? "g++" : chosen;
  const std::string compiler = find_program(name, environment_variable("PATH"));
  const std::string fix =
      "load a compiler module, install g++ (without root: conda install -c conda-forge gxx), or "
      "set CXX";
  if (compiler.empty()) {
    return {Health::failed, name + " is not found, and torch.compile needs a C++ compiler", fix};
  }
  const std::string headers = python_headers(python);
  if (!headers.empty() && !std::filesystem::exists(headers + "/Python.h")) {
    return {Health::failed, "torch.compile needs Python.h, which is not in " + headers,
            "install Python's development package, or use a conda environment"};
  }
  const std::string source = scratch / "kernel.cpp";
  std::ofstream(source) << "#include <omp.h>\n#include <cstdint>\n"
                           "std::int64_t threads() { return omp_get_max_threads(); }\n";
  const Probe built = probe_command({compiler, "-std=c++17", "-fopenmp", "-shared", "-fPIC", source,
                                     "-o", scratch / "kernel.so"});
  if (built.status != 0) {
    return {Health::failed, compiler + " cannot build C++17 with OpenMP: " + built.cause(), fix};
  }
  return {Health::ok, compiler + " builds C++17 with OpenMP"};
}

Diagnosis check_ldconfig() {
  const std::string found = find_program("ldconfig", environment_variable("PATH"));
  if (!found.empty()) return {Health::ok, found};
  const std::filesystem::path elsewhere = find_program("ldconfig", "/sbin:/usr/sbin");
  return {Health::failed, "it is not on PATH; Triton runs it to find the driver, numtrace does not",
          elsewhere.empty()
              ? "install glibc's tools, or set TRITON_LIBCUDA_PATH to libcuda's folder"
              : "export PATH=\"$PATH:" + elsewhere.parent_path().string() + '"'};
}

Diagnosis check_output_folder(const std::filesystem::path& folder, uint64_t room) {
  const Probe written = probe([&] { return write_like_spool(folder); });
  if (written.status != 0) {
    return {Health::failed, folder.string() + ": " + written.cause(),
            "record into a folder that you can write, with -o or NUMTRACE_OUT"};
  }
  const uint64_t free = std::filesystem::space(folder).available;
  if (free < room) {
    return {Health::failed,
            fmt::format("{} has {} free, less than {}", folder.string(), gibibytes(free),
                        gibibytes(room)),
            "make room, record elsewhere with -o, or record less with --steps or --max-size"};
  }
  return {Health::ok, "the folder is writable and has " + gibibytes(free) + " free"};
}

}  // namespace numtrace::doctor
