"""Compares calls on the GPU, before and after CUDA has started, and prints the reports as JSON."""

import json

import numtrace
import torch


def draw():
    return torch.randn(16, 64, device="cuda").tanh()


reports = [numtrace.compare(draw, draw), numtrace.compare(draw, draw)]
x = draw()
reports += [numtrace.compare(x.sin, x.cos, snapshot="role=output", folder=".")]
print(json.dumps([report.json for report in reports]))
