"""Collectives through NCCL, on two ranks if there are two GPUs. Each run begins with a barrier."""

from runs import ask_torch, require

from steps.registry import Skipped, step


def count_ranks(needed=1):
    ranks = min(ask_torch("torch.cuda.device_count()"), 2)
    if ranks < needed:
        raise Skipped("needs two GPUs")
    return ranks


@step(45)
def collectives(bench):
    ranks = count_ranks()
    a, b = bench.record("ranks", "ddp", "ddp again", ranks=ranks)
    bench.diff(a, b, "identical")
    bench.require_operator(a, "c10d::allreduce_")
    copies = bench.show(a, "op=copy_,phase=backward")
    require("aten::copy_" in copies, "the copies of the reduced gradients were not recorded")
    return f"world size {ranks}"


@step(50)
def fsdp(bench):
    ranks = count_ranks()
    ddp, sharded, again = bench.record("ranks", "ddp", "fsdp", "fsdp by-hand", ranks=ranks)
    bench.agree(sharded, again)
    return f"{bench.agree(ddp, sharded)} against DDP, world size {ranks}"


@step(40)
def sync_batch_norm(bench):
    a, b = bench.record("ranks", "sync-norm", "sync-norm by-hand", ranks=count_ranks(2))
    bench.require_operator(a, "batch_norm_backward_elemt")
    return bench.agree(a, b)


@step(40)
def dtensor(bench):
    a, b = bench.record("ranks", "reshard", "reshard again", ranks=count_ranks(2))
    listing = bench.require_operator(a, "_dtensor::shard_dim_alltoall")
    require("a collective's result" in listing, "the all-to-all is not known as a collective")
    return bench.diff(a, b, "identical")["verdict"]
