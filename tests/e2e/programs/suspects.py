"""Small programs for `prove`. The first argument names one, and a second switches its fault on."""

import os
import sys

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

FAULTY = len(sys.argv) > 2
torch.manual_seed(0)


def group_norm():
    """In channels-last layout the kernel loses the variance under a large mean."""
    layers = {"stem": nn.Conv2d(3, 8, 3), "norm": nn.GroupNorm(2, 8), "head": nn.Conv2d(8, 1, 1)}
    model = nn.Sequential()
    for name, layer in layers.items():
        model.add_module(name, layer)
    nn.init.constant_(model.stem.bias, 1013.0)
    x = torch.randn(2, 3, 12, 12)
    if FAULTY:
        x = x.contiguous(memory_format=torch.channels_last)
    print(model(x).square().mean().item())


def two_faults():
    model = nn.Sequential(
        nn.Linear(8, 16),
        nn.LayerNorm(16, eps=1e-2 if FAULTY else 1e-5),
        nn.Linear(16, 16),
        nn.Softplus(beta=2 if FAULTY else 1),
        nn.Linear(16, 4),
    )
    if "RANK" in os.environ:
        torch.manual_seed(int(os.environ["RANK"]))
    with torch.no_grad():
        for _ in range(3):
            print(model(torch.randn(6, 8)).sum().item())


def unseeded():
    x = torch.ones(64) * (2 if FAULTY else 1)
    torch.seed()
    print((x + torch.rand(64)).sum().item())


class OnePercentOff(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        if FAULTY and op in (torch.ops.aten.gelu.default, torch.ops.aten.tanh.default):
            result.mul_(1.01)
        return result


def slight_faults():
    """Two kernels that are off by little more than bfloat16's rounding."""
    layers = [nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 4)]
    model = nn.Sequential(*layers).bfloat16()
    with torch.no_grad(), OnePercentOff():
        for _ in range(3):
            print(model(torch.randn(16, 16).bfloat16()).sum().item())


class ForgetsViews(TorchDispatchMode):
    """A product that reads the memory of a conjugate or negative view as it lies."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        if FAULTY and op is torch.ops.aten.mm.default:
            return op(args[0].conj_physical() if args[0].is_complex() else -args[0], args[1])
        return result


def conjugate_view():
    z, w = torch.randn(2, 8, 8, dtype=torch.complex64)
    left = (z * 2).mH
    with ForgetsViews():
        product = left @ w
    print(product.abs().sum().item())


def negative_view():
    z, w = torch.randn(8, 8, dtype=torch.complex64), torch.randn(8, 8)
    left = (z * 2).conj().imag
    with ForgetsViews():
        product = left @ w
    print(product.exp().sum().item())


class Peak(nn.Module):
    def forward(self, scores):
        return torch.sigmoid_(scores.clone()).t().argmax()


def compiled_argmax():
    """Inductor 2.7 returns the index in storage order."""
    model = nn.Sequential(nn.Linear(8, 7), Peak())
    with torch.no_grad():
        print((torch.compile(model) if FAULTY else model)(torch.randn(5, 8)).item())


globals()[sys.argv[1]]()
