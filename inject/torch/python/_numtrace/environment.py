"""What can change a run's numbers: versions for the manifest, and the precision settings."""

import os
import platform
import sys
from collections.abc import Iterator
from typing import NamedTuple

import torch

_PACKAGES = (
    "accelerate",
    "bitsandbytes",
    "deepspeed",
    "diffusers",
    "flash_attn",
    "lightning",
    "numpy",
    "peft",
    "scipy",
    "timm",
    "torchao",
    "torchvision",
    "transformer_engine",
    "transformers",
    "triton",
    "vllm",
    "xformers",
)


def manifest() -> Iterator[tuple[str, str]]:
    yield "python", platform.python_version()
    yield "python.executable", sys.executable
    yield "torch", str(torch.__version__)
    yield "torch.git", torch.version.git_version
    yield "torch.cpu_capability", torch._C._get_cpu_capability()
    yield "torch.threads", str(torch.get_num_threads())
    if torch.version.cuda:
        yield "torch.cuda", torch.version.cuda
    for name in _PACKAGES:
        version = getattr(sys.modules.get(name), "__version__", None)
        if isinstance(version, str):
            yield name, str(version)


def _float32_precision(backend: str, operation: str, in_old_torch: str) -> str:
    getter = getattr(torch._C, "_get_fp32_precision_getter", None)
    precision = in_old_torch if getter is None else getter(backend, operation)
    return "ieee" if precision == "none" else precision


def _flag(name: str) -> bool:
    value = getattr(torch._C, name, bool)()
    return bool(value[0] if isinstance(value, tuple) else value)


class Settings(NamedTuple):
    """For operators on the host, and for those on CUDA."""

    host: dict[str, str | bool]
    cuda: dict[str, str | bool]


def settings() -> Settings:
    # The old getters raise once a program has used the new setters.
    is_old = not hasattr(torch._C, "_get_fp32_precision_getter")
    matmul = torch.get_float32_matmul_precision() if is_old else "highest"
    cudnn = "tf32" if is_old and _flag("_get_cudnn_allow_tf32") else "ieee"
    shared = {
        "math_attention_reduction": _flag("_get_math_sdp_allow_fp16_bf16_reduction"),
        "deterministic": _flag("_get_deterministic_algorithms"),
    }
    host: dict[str, str | bool] = {
        "matmul": _float32_precision("mkldnn", "matmul", "bf16" if matmul == "medium" else "ieee"),
        "conv": _float32_precision("mkldnn", "conv", "ieee"),
        "rnn": _float32_precision("mkldnn", "rnn", "ieee"),
        "fp16_reduction": _flag("_get_cpu_allow_fp16_reduced_precision_reduction"),
    }
    cuda: dict[str, str | bool] = {
        "matmul": _float32_precision("cuda", "matmul", "ieee" if matmul == "highest" else "tf32"),
        "conv": _float32_precision("cuda", "conv", cudnn),
        "rnn": _float32_precision("cuda", "rnn", cudnn),
    }
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        cuda = dict.fromkeys(cuda, "ieee")
    cuda |= {
        "fp16_reduction": _flag("_get_cublas_allow_fp16_reduced_precision_reduction"),
        "bf16_reduction": _flag("_get_cublas_allow_bf16_reduced_precision_reduction"),
        "fp16_accumulation": _flag("_get_cublas_allow_fp16_accumulation"),
    }
    return Settings(host | shared, cuda | shared)
