"""Trains a transformers GPT-2 on two ranks, then calls collectives by hand."""

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from transformers import GPT2Config, GPT2LMHeadModel

dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(rank)
config = GPT2Config(vocab_size=50, n_positions=8, n_embd=16, n_layer=1, n_head=2)
model = torch.nn.parallel.DistributedDataParallel(GPT2LMHeadModel(config))
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(2):
    tokens = torch.randint(50, (2, 8))
    model(tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

x = torch.full([3], rank + 1.0)
dist.all_reduce(x, group=dist.new_group([0, 1]), async_op=True).wait()  # all-reduce
x.sum()  # reduced
parts = [torch.empty(1), torch.empty(1)]
dist.all_gather(parts, torch.full([1], rank + 1.0))  # all-gather
torch.cat(parts)  # gathered
y = functional.all_reduce(x, "sum", dist.group.WORLD)  # functional
y.sum()  # functionally reduced
dist.destroy_process_group()
