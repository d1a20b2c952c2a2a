"""Training steps that are eager, or `graphed` whole with their backward and optimizer."""

import torch
from common import OPTIONS, batch
from torch import nn

model = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 8)).cuda()
optimizer = torch.optim.AdamW(model.parameters(), capturable=True)
x = batch(16, 32)


def step():
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    step()
torch.cuda.current_stream().wait_stream(side)
if "graphed" in OPTIONS:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
for _ in range(3):
    x.copy_(torch.randn(16, 32))
    if "graphed" in OPTIONS:
        graph.replay()
    else:
        loss = step()
    print(loss.item())
