"""Under torchrun: `ddp`, `fsdp`, `sync-norm` or `reshard`, after a barrier."""

import os

import torch
import torch.distributed as dist
from common import OPTIONS, batch, fit
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Shard


def train():
    norm = nn.SyncBatchNorm if "sync-norm" in OPTIONS else nn.LayerNorm
    activation = nn.GELU()
    if "by-hand" in OPTIONS:  # The same function with other rounding errors.
        activation.forward = lambda x: x * (1 + torch.erf(x / 2**0.5)) / 2
    model = nn.Sequential(nn.Linear(32, 64), activation, norm(64), nn.Linear(64, 8)).cuda()
    if "fsdp" in OPTIONS:
        for module in (model[0], model[3], model):
            fully_shard(module)
    else:
        model = nn.parallel.DistributedDataParallel(model)
    torch.manual_seed(dist.get_rank())
    fit(model, 16, 32)


def reshard():
    mesh = init_device_mesh("cuda", (dist.get_world_size(),))
    torch.manual_seed(dist.get_rank())
    rows = DTensor.from_local(batch(4, 8), mesh, [Shard(0)])
    print(rows.redistribute(mesh, [Shard(1)]).to_local().tanh().sum().item())


torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
dist.barrier()
reshard() if "reshard" in OPTIONS else train()
dist.destroy_process_group()
