"""What the programs of this folder share. Each takes its options as plain words."""

import ctypes
import hashlib
import os
import sys

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

import torch
from torch import nn
from torch.nn import functional

OPTIONS = set(sys.argv[1:])
DEVICE = "cpu" if "cpu" in OPTIONS else "cuda"


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(64)
        self.qkv = nn.Linear(64, 192)
        self.out = nn.Linear(64, 64)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 32)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return x + functional.gelu(self.out(mixed.transpose(1, 2).flatten(2)))


def batch(*shape):
    """Drawn on the host, so that every device gets the same."""
    return torch.randn(*shape).to(DEVICE)


def digest(*tensors):
    data = b"".join(t.detach().cpu().float().numpy().tobytes() for t in tensors)
    return hashlib.sha256(data).hexdigest()[:16]


def compiled_if_asked(model):
    if "reduce-overhead" in OPTIONS:
        return torch.compile(model, mode="reduce-overhead")
    return torch.compile(model) if "compile" in OPTIONS else model


def fit(model, *input_shape):
    """Prints the losses of two steps."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(2):
        optimizer.zero_grad()
        loss = model(batch(*input_shape)).square().mean()
        loss.backward()
        optimizer.step()
        print(loss.item())


def fill_allocator(byte):
    """Fills the memory that the allocator will hand out, without an operator to compare."""
    blocks = [torch.empty(size, device=DEVICE) for size in [1 << 17] * 16 + [1 << 24]]
    for block in blocks:
        place, size = ctypes.c_uint64(block.data_ptr()), ctypes.c_size_t(block.nbytes)
        assert ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(place, byte, size) == 0
    torch.cuda.synchronize()


torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = "tf32" in OPTIONS
if OPTIONS & {"clean", "poisoned"}:
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    fill_allocator(0x7F if "poisoned" in OPTIONS else 0)
