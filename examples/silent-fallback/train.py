"""Trains a small compiled network. Like many jobs, it would rather run uncompiled than fail."""

import torch
import torch._dynamo
from torch import nn

torch._dynamo.config.suppress_errors = True


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 4))
    model = torch.compile(model.to(device), mode="reduce-overhead")  # CUDA graphs, on a GPU.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    features, labels = torch.randn(32, 16).to(device), torch.randint(4, (32,)).to(device)
    for _ in range(4):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(features), labels)
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.8f}")


if __name__ == "__main__":
    main()
