"""Compares a model with its compiled self, which has run before numtrace is first used."""

import json

import numtrace
import torch

torch.manual_seed(0)
layers = [torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.LayerNorm(64), torch.nn.Linear(64, 8)]
model = torch.nn.Sequential(*layers).requires_grad_(False)
compiled = torch.compile(model)
x = torch.randn(32, 64)
untraced = compiled(x)
verdicts = [numtrace.compare(lambda: model(x), lambda: compiled(x), folder="warm").verdict]
torch.compiler.reset()
verdicts += [numtrace.compare(lambda: model(x), lambda: compiled(x), folder="anew").verdict]
assert torch.equal(compiled(x), untraced)
print(json.dumps(verdicts))
