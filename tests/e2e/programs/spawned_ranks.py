"""Two ranks that no variable names. Rank 1 starts first, and has work to do before its group."""

import os
import sys

import torch
import torch.distributed as dist


def work(rank, started):
    torch.ones(1)  # before the group
    os.write(started, b".")
    dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
    dist.all_reduce(torch.full([1], 10.0 + rank))  # in the group
    dist.destroy_process_group()


wait, started = os.pipe()
workers = []
for rank in (1, 0):
    workers.append(
        torch.multiprocessing.get_context("fork").Process(target=work, args=(rank, started))
    )
    workers[-1].start()
    os.read(wait, 1)
for worker in workers:
    worker.join()
