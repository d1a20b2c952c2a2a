#include "inject/run/manifest.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <string>

#include "trace/options.h"
#include "trace/redact.h"
#include "trace/text.h"

namespace numtrace {
namespace {

// Variables that steer numerics. No other reaches a trace, apart from numtrace's own options.
constexpr auto kAllowedVariables = std::to_array<std::string_view>({
    "ATEN_CPU_CAPABILITY",
    "CUBLASLT_WORKSPACE_SIZE",
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_VISIBLE_DEVICES",
    "DNNL_DEFAULT_FPMATH_MODE",
    "DNNL_MAX_CPU_ISA",
    "MALLOC_PERTURB_",
    "MKL_CBWR",
    "MKL_DYNAMIC",
    "MKL_ENABLE_INSTRUCTIONS",
    "MKL_NUM_THREADS",
    "NCCL_ALGO",
    "NCCL_NVLS_ENABLE",
    "NCCL_PROTO",
    "NVIDIA_TF32_OVERRIDE",
    "OMP_DYNAMIC",
    "OMP_NUM_THREADS",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_NUM_THREADS",
    "PYTHONHASHSEED",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_JIT",
    "TORCHDYNAMO_DISABLE",
    "TORCHINDUCTOR_CUDAGRAPHS",
    "TORCHINDUCTOR_EMULATE_PRECISION_CASTS",
    "TORCHINDUCTOR_FREEZING",
    "TORCHINDUCTOR_MAX_AUTOTUNE",
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "TORCH_BLAS_PREFER_CUBLASLT",
    "TORCH_COMPILE_DISABLE",
    "TORCH_CUDNN_SDPA_ENABLED",
    "TRITON_F32_DEFAULT",
    "TRITON_INTERPRET",
});

std::string processor_model() {
  const std::string text = read_file("/proc/cpuinfo");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

void write_variable(SpoolWriter& spool, const std::string& key, const std::string& name) {
  const std::string value = environment_variable(name.c_str());
  if (!value.empty()) spool.add_manifest(key, redact_text(value));
}

}  // namespace

void write_process_manifest(SpoolWriter& spool, const Placement& placement) {
  spool.add_manifest(kRankKey, std::to_string(placement.rank));
  spool.add_manifest(kWorldSizeKey, std::to_string(placement.world_size));
  spool.add_manifest(kAttemptKey, std::to_string(placement.attempt));
  if (placement.node_count > 1) {
    spool.add_manifest(kNodeKey, std::to_string(placement.node));
    spool.add_manifest(kNodeCountKey, std::to_string(placement.node_count));
  }
  spool.add_manifest("cpu", processor_model());
  spool.add_manifest("glibc", gnu_get_libc_version());
  for (const auto name : kAllowedVariables) {
    write_variable(spool, "env." + std::string(name), std::string(name));
  }
  for (const OptionSpec& spec : record_option_specs()) {
    if (spec.name == "out" || spec.name == "force") continue;
    write_variable(spool, "option." + std::string(spec.name), spec.variable());
  }
}

}  // namespace numtrace
