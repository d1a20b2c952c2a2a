#include <stdexcept>

#include "prover/sandbox/sandbox.h"

namespace numtrace {

int run_sandboxed(const SandboxedProgram& /*program*/,
                  const std::filesystem::path& /*writable_folder*/) {
  throw std::runtime_error("nothing was run: a rerun can be kept from your files only on x86-64");
}

}  // namespace numtrace
