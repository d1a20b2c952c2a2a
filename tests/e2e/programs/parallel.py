"""Three steps of DDP or FSDP on gloo. Usage: parallel.py ddp|fsdp [kernel|drift|unreduced]

`kernel` spoils an operator on rank 1 in step 1; `drift` makes rank 1 change a weight of its own;
`unreduced` leaves one gradient out of the reduction.
"""

import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard


@torch.library.custom_op("planted::scale", mutates_args=())
def scale(x: torch.Tensor) -> torch.Tensor:
    return x * (1.1 if "kernel" in sys.argv and (dist.get_rank(), step) == (1, 1) else 1)


scale.register_autograd(lambda _, gradient: gradient)


class Scale(nn.Module):
    def forward(self, x):
        return scale(x)


dist.init_process_group("gloo")
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), Scale(), nn.Linear(32, 8))
if "unreduced" in sys.argv:
    model._ddp_params_and_buffers_to_ignore = ["3.bias"]
if sys.argv[1] == "ddp":
    run = nn.parallel.DistributedDataParallel(model)
else:
    run = fully_shard(
        model, mesh=dist.device_mesh.init_device_mesh("cpu", (dist.get_world_size(),))
    )
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
torch.manual_seed(dist.get_rank())
for step in range(3):
    if "drift" in sys.argv and (dist.get_rank(), step) == (1, 2):
        model[3].weight.data.clamp_(-0.1, 0.1)
    optimizer.zero_grad()
    run(torch.randn(8, 16)).square().mean().backward()
    optimizer.step()
dist.destroy_process_group()
