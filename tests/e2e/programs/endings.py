"""Results that no further operator reads. Usage: endings.py SCENARIO [--other]"""

import sys

import torch
import torch.nn.functional as F
from torch import nn

OTHER = "--other" in sys.argv


class SpelledNorm(nn.LayerNorm):
    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        deviation = (centred.square().mean(-1, keepdim=True) + self.eps).sqrt()
        return centred / deviation * self.weight + self.bias


def exports(x):
    """Three faults that only .numpy() and .tolist() see."""
    layers = [nn.Linear(16, 16), nn.ReLU()]
    print(nn.Sequential(*layers[: 1 if OTHER else 2])(x).tolist())
    scaled = x.cos()[:, :8] * (3.0 if OTHER else 1.5)
    print(scaled.numpy(), F.normalize(scaled).tolist())
    if OTHER:
        print(x.argmin(1).tolist())
    else:
        print(x.argmax(1).tolist())


def detours(x):
    """Other routes to the same gradients and the same sum."""
    first, norm = nn.Linear(16, 16), (SpelledNorm if OTHER else nn.LayerNorm)(16)
    with torch.enable_grad():
        hidden = first(x)
        (hidden + norm(hidden).tanh()).square().mean().backward()
    a, b = x.sin(), x.cos()
    if OTHER:
        a, b = a + 1, b - 1
    print((a + b).tolist(), first.weight.grad.tolist())
    torch.empty(100).numpy()[:] = 0


def residual(x):
    """A number that is all rounding is read, and comes back as an argument."""
    share = torch.tensor(1 + 2**-23 if OTHER else 1 - 2**-24)
    print((x / (3 + 1e7 * (share - 1).item())).exp().sum().item())


def last_update(x):
    model = nn.Linear(16, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(4):
        with torch.enable_grad():
            model(x).square().mean().backward()
        if step < 3 or not OTHER:
            optimizer.step()


def vast(x):
    print(torch.ones(1).expand(2**20, 2**20)[torch.tensor([1]), torch.tensor([2])].item())


torch.manual_seed(0)
with torch.no_grad():
    globals()[sys.argv[1]](torch.randn(64, 16))
