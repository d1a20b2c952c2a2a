"""Compiles a Triton kernel that loads the address to which it writes."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill(done, table):
    target = tl.load(table).to(tl.pointer_type(tl.float32))
    tl.store(target + tl.arange(0, 8), 1.0)
    tl.store(done, 1.0)


@torch.compile
def launch(table):
    done = torch.empty(1, device="cuda")
    fill[(1,)](done, table)
    return done


x = torch.zeros(8, device="cuda")
launch(torch.tensor([x.data_ptr()]).cuda())
print(x.sum().item())
