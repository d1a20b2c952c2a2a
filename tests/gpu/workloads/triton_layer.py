"""A layer with a hand-written Triton kernel, which may be `autotuned` or have a `fault`."""

import torch
import triton
import triton.language as tl
from common import OPTIONS, compiled_if_asked, fit
from torch import nn

FACTOR = tl.constexpr(2.02 if "fault" in OPTIONS else 2.0)


@triton.jit
def double(y, x, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, at < count) * FACTOR, at < count)


tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (128, 256)], key=["count"])(double)


def launch(x):
    y, count = torch.empty_like(x), x.numel()
    if "autotuned" in OPTIONS:
        tuned[lambda chosen: (triton.cdiv(count, chosen["BLOCK"]),)](y, x, count)
    else:
        double[(triton.cdiv(count, 256),)](y, x, count, BLOCK=256)
    return y


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return launch(x)

    @staticmethod
    def backward(context, gradient):
        return launch(gradient.contiguous())


class Layer(nn.Module):
    def forward(self, x):
        return Doubling.apply(x)


model = nn.Sequential(nn.Linear(32, 64), Layer(), nn.Linear(64, 8)).cuda()
fit(compiled_if_asked(model), 16, 32)
