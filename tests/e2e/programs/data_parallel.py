"""Trains on the same batches of 8, alone or shared out. Usage: data_parallel.py [ddp|fsdp]"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn

rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(48, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 48))
if ranks > 1:
    dist.init_process_group("gloo")
if "ddp" in sys.argv:
    model = nn.parallel.DistributedDataParallel(model)
if "fsdp" in sys.argv:
    from torch.distributed.fsdp import fully_shard

    fully_shard(model, mesh=dist.device_mesh.init_device_mesh("cpu", (ranks,)))
optimizer = torch.optim.AdamW(model.parameters())
for batch in torch.randn(3, 8, 48):
    own = batch.chunk(ranks)[rank]
    nn.functional.mse_loss(model(own), own).backward()
    optimizer.step()
    optimizer.zero_grad()
if ranks > 1:
    dist.destroy_process_group()
