"""Parallel branches that compute something slightly wrong when they are compiled.

Usage: miscompiled.py float32|bfloat16 [--compile]
"""

import sys

import torch
from torch import nn
from torch.nn import functional


def wrong_gradient(x, factor):
    return x if factor == 1 else x * factor + (x * (1 - factor)).detach()


# `off` is 1, or 1.5 when compiled.
BRANCHES = {
    "sound": lambda x, off: functional.layer_norm(functional.gelu(x), (32,)).softmax(-1),
    "softmax": lambda x, off: (x * off).softmax(-1),
    "norm": lambda x, off: functional.layer_norm(x, (32,), eps=off - 0.99),
    "scan": lambda x, off: x.cumsum(0 if off == 1 else 1).tanh(),
    "gather": lambda x, off: x.roll(int(2 * off), 1) * x,
    "relu_gradient": lambda x, off: wrong_gradient(x, off).relu(),
    "pool_gradient": lambda x, off: functional.max_pool1d(wrong_gradient(x, off), 3, 1, 1),
}


class Branch(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.before, self.after, self.function = nn.Linear(32, 32), nn.Linear(32, 4), function

    def forward(self, x):
        off = 1.5 if torch.compiler.is_compiling() else 1
        return self.after(self.function(self.before(x), off))


class Model(nn.ModuleDict):
    def forward(self, x):
        return [branch(x.sin()) for branch in self.values()]


torch.manual_seed(0)
dtype = getattr(torch, sys.argv[1])
model = Model({name: Branch(function) for name, function in BRANCHES.items()}).to(dtype)
outputs = (torch.compile(model) if "--compile" in sys.argv else model)(
    torch.randn(16, 32).to(dtype)
)
torch.autograd.backward(outputs, [torch.randn_like(output) for output in outputs])
