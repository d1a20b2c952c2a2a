"""A few steps of quantisation-aware training of a small image classifier."""

import torch
from torch import nn


class QuantisedBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.act = nn.Hardswish()
        nn.init.constant_(self.norm.bias, 2.0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.conv(x))
        x = torch.fake_quantize_per_tensor_affine(x, 1.0, 0, 0, 7)  # Three-bit activations.
        return self.act(x)


class Classifier(nn.Module):
    def __init__(self, channels: int = 8, classes: int = 5) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, channels, 3, padding=1), nn.ReLU())
        self.block = QuantisedBlock(channels)
        self.neck = nn.Sequential(nn.Conv2d(channels, channels, 3, 2, 1), nn.SiLU(), nn.Flatten())
        self.head = nn.Linear(channels * 16, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.neck(self.block(self.stem(images))))


def main() -> None:
    torch.manual_seed(0)
    model = Classifier()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    images, labels = torch.randn(8, 3, 8, 8), torch.randint(0, 5, (8,))
    for _ in range(3):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
    print(f"torch {torch.__version__}: loss {loss.item():.6f}")


if __name__ == "__main__":
    main()
