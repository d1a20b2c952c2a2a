"""Records two blocks with a collective on each rank, then compares two such calls."""

import numtrace
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
x = torch.full((8, 8), dist.get_rank() + 1.0)


def reduce():
    total = x.sin()
    dist.all_reduce(total)
    return total.cos()


for name in ("a.h5", "b.h5"):
    with numtrace.record(name):
        reduce()
numtrace.assert_match(reduce, reduce)
dist.destroy_process_group()
