"""A `convolution` or an `lstm`, through cuDNN unless the option is `native`."""

import torch
from common import DEVICE, OPTIONS, fit
from torch import nn


class Recurrent(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[0]


if "native" in OPTIONS:
    torch.backends.cudnn.enabled = False
    torch.backends.mkldnn.enabled = False
if "lstm" in OPTIONS:
    fit(Recurrent(16, 32).to(DEVICE), 5, 4, 16)
else:
    layers = [nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.Tanh(), nn.Conv2d(8, 4, 3)]
    fit(nn.Sequential(*layers).to(DEVICE), 4, 3, 10, 10)
