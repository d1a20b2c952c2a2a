"""Trains a routing policy with REINFORCE in half precision. Each city attends to its neighbours."""

import argparse
from collections.abc import Callable

import torch
from torch import Tensor, nn

CITIES, WIDTH, HEADS, RADIUS = 8, 32, 2, 0.35


def handwritten(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    scores = query @ key.mT * query.size(-1) ** -0.5
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(-1) @ value


def repaired(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    return handwritten(query, key, value, mask) * mask.any(-1, keepdim=True)


ATTENTIONS = {
    "handwritten": handwritten,
    "repaired": repaired,
    "builtin": nn.functional.scaled_dot_product_attention,
}


class Attention(nn.Module):
    def __init__(self, attend: Callable[..., Tensor]) -> None:
        super().__init__()
        self.attend = attend
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = self.attend(query, key, value, mask[:, None])
        return self.out(mixed.transpose(1, 2).flatten(2))


class Policy(nn.Module):
    def __init__(self, attend: Callable[..., Tensor]) -> None:
        super().__init__()
        self.embed = nn.Linear(2, WIDTH)
        self.attention = Attention(attend)
        self.norm = nn.LayerNorm(WIDTH)
        self.pointer = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, cities: Tensor) -> tuple[Tensor, Tensor]:
        """Samples a tour from city 0 for each map, and returns it with its log-probability."""
        others = ~torch.eye(CITIES, dtype=torch.bool, device=cities.device)
        near = (torch.cdist(cities, cities) < RADIUS) & others  # All false for a remote city.
        x = self.embed(4 * cities - 2)
        x = self.norm(x + self.attention(x, near))
        appeal = self.pointer(x) @ x.mT * WIDTH**-0.5

        maps = torch.arange(len(cities), device=cities.device)
        tour, log_probability = [torch.zeros_like(maps)], 0
        unvisited = others[tour[0]]
        for _ in range(CITIES - 1):
            choices = appeal[maps, tour[-1]].float().masked_fill(~unvisited, -torch.inf)
            choices = choices.log_softmax(-1)
            tour.append(torch.multinomial(choices.exp(), 1)[:, 0])
            log_probability += choices[maps, tour[-1]]
            unvisited = unvisited & others[tour[-1]]
        return torch.stack(tour, 1), log_probability


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attention", choices=ATTENTIONS)
    parser.add_argument("--sampling-seed", type=int, default=1)
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    torch.manual_seed(0)
    policy = Policy(ATTENTIONS[options.attention]).to(device)
    batches = torch.rand(12, 128, CITIES, 2).to(device)
    optimizer = torch.optim.SGD(policy.parameters(), lr=0.3)
    torch.manual_seed(options.sampling_seed)
    lengths = []
    for cities in batches:
        with torch.autocast(device, torch.float16):
            tour, log_probability = policy(cities)
        stops = cities.take_along_dim(tour[..., None], 1)
        length = (stops - stops.roll(1, 1)).norm(dim=-1).sum(1)
        optimizer.zero_grad()
        ((length - length.mean()) * log_probability).mean().backward()
        optimizer.step()
        lengths.append(length.mean().item())
    print("tour length", *(f"{length:.3f}" for length in lengths))


if __name__ == "__main__":
    main()
