"""Trains a small network for three steps; the argument says what is compiled."""

import sys

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, breaks_graph):
        super().__init__()
        self.linear, self.norm = nn.Linear(8, 8), nn.LayerNorm(8)
        self.breaks_graph = breaks_graph

    def forward(self, x):
        x = self.linear(x).tanh()  # tanh
        if self.breaks_graph:
            torch._dynamo.graph_break()
        return self.norm(x)


class Net(nn.Module):
    def __init__(self, breaks_graph):
        super().__init__()
        self.blocks = nn.ModuleList(Block(breaks_graph) for _ in range(2))

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


def loss_of(x):
    y = model(x)
    return torch.cat([y[:, :2].sin(), y[:, 2:].cos()], 1).softmax(1)[:, 0].square().mean()


compiled = sys.argv[1]
torch.manual_seed(0)
model = Net(breaks_graph=compiled == "broken")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
step = optimizer.step
if compiled in ("model", "broken"):
    model = torch.compile(model, dynamic=compiled == "broken")
elif compiled == "blocks":
    for block in model.blocks:
        block.compile()
elif compiled == "functions":
    loss_of, step = torch.compile(loss_of), torch.compile(optimizer.step)

for batch in (4, 6, 4) if compiled == "broken" else (4, 4, 4):
    optimizer.zero_grad()
    loss = loss_of(torch.randn(batch, 8))
    loss.backward()
    step()
    print(loss.item().hex())
