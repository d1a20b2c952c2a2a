"""Calls a marked function of the library given, behind PyTorch's back."""

import ctypes
import sys

import torch
from torch import nn


class Extension(nn.Module):
    def forward(self, x):
        x = x.sin()
        ctypes.CDLL(sys.argv[1]).extension(ctypes.c_void_p(x.data_ptr()), x.numel())
        return x


torch.manual_seed(0)
nn.Sequential(nn.Tanh(), Extension(), nn.Softplus())(torch.randn(5000))
