"""Evaluates a small language model on every rank, and is then killed as if out of memory."""

import os
import signal
import sys

import torch
import torch.distributed as dist
from torch import Tensor, nn

VOCABULARY, LENGTH, WIDTH = 64, 16, 32


class GatedRotary(nn.Module):
    """Rotates features by position. The part that crosses between the halves also gates."""

    def __init__(self) -> None:
        super().__init__()
        angles = torch.outer(torch.arange(LENGTH), 0.75 ** torch.arange(WIDTH // 2))
        cos, sin = angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], -1)
        self.register_buffer("waves", torch.stack([cos, sin], 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = self.waves.unbind(1)
        swapped = x.view(-1, LENGTH, 2, WIDTH // 2).flip(2).view_as(x)
        crossing = nn.functional.silu(swapped) * sin
        return x * cos + crossing, crossing


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.gate, self.down = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.rotary = GatedRotary()

    def forward(self, x: Tensor) -> Tensor:
        rotated, crossing = self.rotary(self.up(self.norm(x)))
        return x + self.down(rotated) * self.gate(crossing).sigmoid()


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.block = Block()
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.block(self.embedding(tokens)))


@torch.no_grad()
def main() -> None:
    dist.init_process_group("gloo")
    rank, ranks, gpus = dist.get_rank(), dist.get_world_size(), torch.cuda.device_count()
    device = f"cuda:{rank % gpus}" if gpus else "cpu"
    torch.manual_seed(0)
    model = LanguageModel().to(device).eval()
    if "--eager" not in sys.argv:
        model = torch.compile(model)

    batches = torch.randint(VOCABULARY, (ranks, 3, 4, LENGTH + 1))[rank].to(device)
    loss = torch.zeros((), device=device)
    for tokens in batches:
        logits = model(tokens[:, :-1].contiguous())
        loss += nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    dist.all_reduce(loss)
    perplexity = (loss / (ranks * len(batches))).exp().item()
    if rank == 0:
        print(f"torch {torch.__version__}: perplexity {perplexity:.4f}", flush=True)
    dist.barrier()
    os.kill(os.getpid(), signal.SIGKILL)  # What the kernel's out-of-memory killer sends.


if __name__ == "__main__":
    main()
