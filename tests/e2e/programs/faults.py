"""Two steps of a model with parallel branches; --faulty spoils four, each in its own way."""

import sys

import torch
from torch import nn

FAULTY = "--faulty" in sys.argv


def faulty_operator(name, factor, spoil):
    @torch.library.custom_op(f"faulty::{name}", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        y = x * factor
        if FAULTY:
            y[3, 7] += spoil
        return y

    return operator


triple = faulty_operator("triple", 3, 0.5)
halve = faulty_operator("halve", 0.5, float("nan"))
double = faulty_operator("double", 2, 0.25)


class DoubledGradient(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.clone())
    backward = staticmethod(lambda _, gradient: double(gradient))


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Linear(32, 32)
        self.forward_fault, self.nan_fault = Apply(triple), Apply(halve)
        self.norm = nn.LayerNorm(32, eps=1e-3 if FAULTY else 1e-5)
        self.backward_fault = Apply(DoubledGradient.apply)

    def forward(self, x):
        hidden = self.stem(x)
        with torch.no_grad():
            for branch in (self.forward_fault, self.norm, self.nan_fault):
                branch(hidden).tanh()
            if FAULTY:
                hidden.std()
        return self.backward_fault(hidden).sin().sum()


torch.manual_seed(0)
model = Model()
for _ in range(2):
    model.zero_grad()
    model(torch.randn(8, 32)).backward()
