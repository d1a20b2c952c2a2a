"""A user's tests, whose activation the variable SLOPE changes."""

import os

import pytest
import torch


@pytest.fixture
def model():
    torch.manual_seed(0)
    slope = float(os.environ.get("SLOPE", "0.1"))
    return torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.LeakyReLU(slope))


@pytest.mark.parametrize("label", ["a/b", "a_b"])
def test_first_layer(numtrace_baseline, model, label):
    with numtrace_baseline():
        model[0](torch.full((4, 64), float(ord(label[1]))))


class TestModel:
    def test_two_blocks(self, numtrace_baseline, model):
        x = torch.randn(4, 64)
        with numtrace_baseline():
            model[0](x)
        with numtrace_baseline("whole"):
            model(x)
