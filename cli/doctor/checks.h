#pragma once

// What `numtrace doctor` checks. Each check tries the real thing where it can.

#include <cstdint>
#include <filesystem>
#include <string>

namespace numtrace::doctor {

enum class Health : uint8_t { ok, skipped, failed };

struct Diagnosis {
  Health health;
  std::string detail;
  std::string fix{};  // Of a failure.
};

// gpu_checks.cpp
Diagnosis check_driver();
// What the library says when the driver starts it; empty if it could subscribe to launches.
// `python` has torch imported first, whose CUPTI is the one that counts; it may be empty.
std::string try_subscribing(const std::string& python);
Diagnosis check_cupti(const std::string& complaint);
Diagnosis check_rival_profiler(const std::string& complaint);

// torch_check.cpp
Diagnosis check_torch(const std::string& python, const std::filesystem::path& scratch);

// host_checks.cpp
Diagnosis check_library();
Diagnosis check_compiler(const std::string& python, const std::filesystem::path& scratch);
Diagnosis check_ldconfig();
Diagnosis check_output_folder(const std::filesystem::path& folder, uint64_t room);

}  // namespace numtrace::doctor
