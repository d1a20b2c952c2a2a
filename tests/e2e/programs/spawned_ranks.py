"""Two ranks that no variable names. Rank 1 starts first, and has work to do before its group."""

import os
import sys

import torch
import torch.distributed as dist


def work(rank, started):
    torch.ones(1)  # before the group
    os.write(started, b".")
    dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
    # If gloo's thread held the last reference, it would wait for the GIL while it is being joined.
    value = torch.full([1], 10.0 + rank)
    dist.all_reduce(value)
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
