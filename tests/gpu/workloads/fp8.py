"""A product in FP8. `rounded` moves its input by a rounding error, and `fault` doubles it."""

import torch
from common import OPTIONS, batch


def quantise(tensor):
    scale = tensor.abs().amax() / 448
    return (tensor / scale).to(torch.float8_e4m3fn), scale


x, weight = batch(64, 128), batch(128, 128) / 50
x, x_scale = quantise(x.bfloat16().float() if "rounded" in OPTIONS else x)
weight, weight_scale = quantise(weight)
if "fault" in OPTIONS:
    library = torch.library.Library("aten", "IMPL")
    library.impl("_scaled_mm", lambda a, b, s, t, *_: 2 * s * t * (a.float() @ b.float()), "CUDA")
product = torch._scaled_mm(x, weight.t(), x_scale, weight_scale, out_dtype=torch.float32)
print(product.tanh().square().mean().item())
