"""A hundred calls of a layer, eager or `graphed`. With `fault`, one near the end goes wrong."""

import torch
from common import OPTIONS, batch, digest

calls = torch.zeros((), device="cuda")


# The count is no argument, so the recorder cannot see why a call goes wrong.
@torch.library.custom_op("check::late", mutates_args=())
def late(x: torch.Tensor) -> torch.Tensor:
    return x * (1 + (calls.add_(1) == 101) * (0.01 if "fault" in OPTIONS else 0.0))


class Step(torch.nn.Linear):
    def forward(self, x):
        return late(super().forward(x).tanh())


model, x = Step(64, 64).cuda().requires_grad_(False), batch(32, 64)
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    model(x)
torch.cuda.current_stream().wait_stream(side)
if "graphed" in OPTIONS:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)
for _ in range(102):
    if "graphed" in OPTIONS:
        graph.replay()
    else:
        y = model(x)
    x.copy_(y)
print(digest(x))
