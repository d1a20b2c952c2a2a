"""Has Inductor generate Triton kernels for the host, and Triton's interpreter run them."""

import os

os.environ["TRITON_INTERPRET"] = "1"
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch
import torch.utils._triton
from torch import nn

# Without a GPU, Triton has no backend to name or to compile for.
torch.utils._triton.has_triton = lambda: True
torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"

from torch._inductor.runtime import triton_helpers  # noqa: E402
from torch._inductor.runtime.triton_heuristics import CachingAutotuner  # noqa: E402

triton_helpers.set_driver_to_cpu = lambda: None
CachingAutotuner.precompile = lambda *arguments, **options: None

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8), nn.AdaptiveAvgPool1d(1)
)
with torch.no_grad():
    print(torch.compile(model, options={"cpu_backend": "triton"})(torch.randn(4, 8)).tolist())
