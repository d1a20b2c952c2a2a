#include "cli/injection.h"

#include <stdexcept>

#include "trace/options.h"
#include "util/text.h"

namespace numtrace {

std::filesystem::path injected_library() {
  const auto prefix = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  // A wheel has a second copy, because `pip install --target` drops lib/.
  for (const char* folder : {"lib", "libexec"}) {
    auto library = prefix / folder / "libnumtrace.so";
    if (std::filesystem::exists(library)) return library;
  }
  throw std::runtime_error((prefix / "lib/libnumtrace.so").string() + " is missing");
}

Variables injection_variables() {
  const std::string library = injected_library();
  if (library.find_first_of(" :") != std::string::npos) {
    throw std::runtime_error("LD_PRELOAD cannot name " + library +
                             "; install numtrace under a path without spaces or colons");
  }
  // Ours comes last: a sanitizer's runtime has to be first.
  std::string preload = environment_variable("LD_PRELOAD");
  if (preload.find(library) == std::string::npos) preload += (preload.empty() ? "" : ":") + library;
  return {{"LD_PRELOAD", preload},
          {"CUDA_INJECTION64_PATH", library},
          {"NVTX_INJECTION64_PATH", library}};
}

std::vector<Flag> recording_flags() {
  std::vector<Flag> flags;
  for (const OptionSpec& spec : record_option_specs()) {
    flags.push_back({std::string(spec.name), std::string(spec.placeholder), std::string(spec.help),
                     spec.name == "out" ? 'o' : '\0'});
  }
  return flags;
}

Variables option_variables(const Arguments& arguments) {
  Variables variables;
  for (const OptionSpec& spec : record_option_specs()) {
    const auto value = arguments.value(spec.name);
    if (!value) continue;
    try {
      if (value->empty()) throw std::invalid_argument("the value is empty");
      RecordOptions checked;
      spec.apply(checked, *value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("--" + std::string(spec.name) + ": " + error.what());
    }
    // The program may change its directory before it begins to record.
    const bool is_path = spec.placeholder == "FILE" || spec.placeholder == "FOLDER";
    variables[spec.variable()] = is_path ? std::filesystem::absolute(*value).string() : *value;
  }
  return variables;
}

}  // namespace numtrace
