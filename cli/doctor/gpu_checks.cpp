#include <fmt/core.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/probe.h"
#include "util/symbol.h"
#include "util/text.h"

namespace numtrace::doctor {
namespace {

constexpr int kOldestDriver = 12040;
constexpr int kStubLibrary = 34;  // CUresult
constexpr int kNoDevice = 100;

enum DriverState : uint8_t { kDriverWorks, kDriverFails, kDriverAbsent, kDriverOld, kDriverIdle };

int start_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*init)(unsigned) = nullptr;
  int (*get_version)(int*) = nullptr;
  if (driver == nullptr || !find_symbol(driver, "cuInit", init) ||
      !find_symbol(driver, "cuDriverGetVersion", get_version)) {
    return kDriverAbsent;
  }
  const int error = init(0);
  if (error == kStubLibrary) return kDriverAbsent;
  if (error == kNoDevice) return kDriverIdle;
  if (error != 0) {
    fmt::print("cuInit fails with error {}\n", error);
    return kDriverFails;
  }
  int version = 0;
  get_version(&version);
  fmt::print("version: {}.{}\n", version / 1000, version % 1000 / 10);
  return version < kOldestDriver ? kDriverOld : kDriverWorks;
}

bool names_rival(const std::string& complaint) {
  return complaint.find("another tool") != std::string::npos;
}

}  // namespace

Diagnosis check_driver() {
  const Probe started = probe(start_driver, {{"CUDA_INJECTION64_PATH", ""}});
  const std::string version = "for CUDA " + started.after("version: ");
  switch (started.status) {
    case kDriverWorks:
      return {Health::ok, version};
    case kDriverOld:
      return {Health::failed, version + ", and tracing needs 12.4",
              "have the NVIDIA driver updated to 550 or later"};
    case kDriverIdle:
      return {Health::skipped, "no GPU is visible; runs on the CPU can be traced"};
    case kDriverAbsent:
      if (!std::filesystem::exists("/dev/nvidiactl")) {
        return {Health::skipped, "there is none; runs on the CPU can be traced"};
      }
      return {Health::failed,
              "there is a GPU, but libcuda.so.1 is missing or is the toolkit's stub",
              "put the driver's folder on LD_LIBRARY_PATH, and take any stubs folder off it"};
    default:
      return {Health::failed, "it does not start: " + started.cause(),
              "run nvidia-smi; if that fails too, the node needs its administrator"};
  }
}

std::string try_subscribing(const std::string& python) {
  const Variables injection{{"CUDA_INJECTION64_PATH", injected_library()}};
  const std::string program =
      "import contextlib, ctypes\n"
      "with contextlib.suppress(ImportError): import torch\n"
      "ctypes.CDLL('libcuda.so.1').cuInit(0)";
  const Probe started = python.empty() ? probe(start_driver, injection)
                                       : probe_command({python, "-c", program}, injection);
  const std::string complaint = started.after("GPU launches will not be traced: ");
  return complaint.empty() && started.status != 0 ? "starting it failed: " + started.cause()
                                                  : complaint;
}

Diagnosis check_cupti(const std::string& complaint) {
  if (complaint.empty()) return {Health::ok, "it reports launches"};
  if (names_rival(complaint)) return {Health::ok, "it is installed"};
  return {Health::failed, complaint.substr(0, complaint.find(';')),
          "install a CUPTI that is no newer than the driver (pip install nvidia-cuda-cupti-cu12), "
          "and put its folder on LD_LIBRARY_PATH"};
}

Diagnosis check_rival_profiler(const std::string& complaint) {
  const std::string injected = environment_variable("CUDA_INJECTION64_PATH");
  if (!injected.empty() && injected.find("libnumtrace") == std::string::npos) {
    return {Health::failed, "CUDA_INJECTION64_PATH names another tool, " + injected,
            "run outside nsys, ncu and compute-sanitizer, or unset CUDA_INJECTION64_PATH"};
  }
  if (names_rival(complaint)) {
    return {Health::failed, complaint, "run outside nsys, ncu and cuda-gdb: CUPTI serves one tool"};
  }
  return {Health::ok, "no other tool is attached"};
}

}  // namespace numtrace::doctor
