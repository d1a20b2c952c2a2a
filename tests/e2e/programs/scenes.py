"""Many small programs, each in the two variants A and B.

Usage: scenes.py SOCKET. It imports torch once, and forks for each request [scene, is_b].
"""

import functools
import io
import os
import sys
import threading
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from bench.localisation.forks import serve


def mlp(width=32):
    return nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width))


def train(model, optimizer, steps=3, after_step=lambda: None):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.randn(16, 32)).square().mean().backward()
        optimizer.step()
        after_step()


def sgd(model):
    return torch.optim.SGD(model.parameters(), 0.05)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.place = nn.Embedding(50, 32), nn.Embedding(16, 32)
        self.head = nn.Linear(32, 50)

    def forward(self, ids, first=0, diagonal=0, mask=None, fill=-torch.inf):
        x = self.embed(ids) + self.place(torch.arange(first, first + ids.shape[1]))
        seen = torch.ones(ids.shape[1], ids.shape[1]).tril(diagonal) > 0
        seen = seen if mask is None else seen & mask[:, None]
        scores = (x @ x.mT / 32).masked_fill(~seen, fill)
        return self.head(scores.softmax(-1) @ x)


def decode(ids, **options):
    return Attention()(torch.tensor([ids]), **options)[:, -1].argmax(-1).tolist()


# Runs with other results


def weight_decay(b):
    model = mlp()
    train(model, torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=0 if b else 0.01))


def running_statistics(b):
    model = nn.Sequential(nn.Linear(32, 32), nn.BatchNorm1d(32, momentum=0.2 if b else 0.1))
    train(model, sgd(model))


def no_update(b):
    model = mlp()
    optimizer = sgd(model)
    model(torch.randn(16, 32)).square().mean().backward()
    if not b:
        optimizer.step()


def average_in_one_run(b):
    model = mlp()
    average = model[0].weight.detach().clone()
    train(model, sgd(model), after_step=lambda: b or average.lerp_(model[0].weight.detach(), 0.1))


def copy_in_one_run(b):
    model, average = mlp(), mlp()
    train(model, sgd(model))
    if b:
        average.load_state_dict(model.state_dict())


def other_slot_read_later(b):
    model, cache = mlp(), torch.zeros(8, 32)
    cache[1 + b] = model(torch.randn(32)).detach()
    model(cache)[1].tolist()


def other_slot(b):
    model, cache = mlp(), torch.zeros(8, 32)
    with torch.no_grad():
        cache[1 + b] = model(torch.randn(32))


def other_rows_of_large_buffer(b):
    buffer = torch.zeros(1 << 19, 32)
    buffer[torch.tensor([1, 2 + b])] = mlp()(torch.randn(2, 32)).detach()


def more_tokens(b):
    model, x, tokens = mlp(), torch.randn(32), []
    for _ in range(7 if b else 4):
        x = model(x)
        tokens.append(x.argmax())
    torch.stack(tokens).tolist()


def unreadable_result(b):
    (mlp()(torch.randn(16, 32)).detach() > 0).float().to_sparse().mul(3 if b else 2)


def large_negative_numbers(b):
    (mlp()(torch.randn(16, 32)).abs().sum() * (-1e10 if b else -2e10)).item()


def factor_in_bfloat16(b):
    loss = mlp()(torch.randn(16, 32)).square().sum().bfloat16()
    (loss * 1.01 if b else loss).item()


def one_weight(b):
    model = mlp()
    weight = np.random.default_rng(0).standard_normal((32, 32), "f")
    weight[3, 4] += 0.01 * b
    model[2].weight.data.copy_(torch.from_numpy(weight))
    model(torch.randn(16, 32)).sum().item()


def other_seed(b):
    torch.manual_seed(int(b))
    mlp()(torch.ones(16, 32)).sum().item()


def other_labels(b):
    F.cross_entropy(mlp()(torch.randn(4, 32)), torch.tensor([1, 2, 3, 4 + b])).item()


def other_padding_token(b):
    tokens = mlp()(torch.randn(16, 32)).argmax(-1)
    torch.where(tokens > 16, tokens, torch.tensor(int(b))).tolist()


def averaging_rate(b):
    model, rate = mlp(), 0.01 if b else 0.001
    weight, average = model[0].weight.data, model[0].weight.data.clone()
    train(model, sgd(model), after_step=lambda: average.copy_(rate * weight + (1 - rate) * average))


def zeroed_after_training(b):
    model = mlp()
    train(model, sgd(model))
    if b:
        model[2].weight.data.zero_()


def other_prompt(b):
    decode([1, 2, 3 + b, 4, 5])


def other_positions(b):
    decode([1, 2, 3, 4, 5], first=int(b))


def lost_causal_mask(b):
    Attention()(torch.arange(8)[None], diagonal=8 * b).argmax(-1).tolist()


def rates_in_bfloat16(b):
    rates = 1e4 ** -torch.linspace(0, 1, 16)
    angles = torch.arange(512.0)[:, None] * (rates.bfloat16().float() if b else rates)
    mlp(16)(angles.cos()).sum().item()


# Runs with the same results


def logged_times(_):
    model, total = mlp(), torch.zeros(())

    def log():
        loss = model(torch.ones(32)).sum().detach()
        (torch.stack([loss, torch.tensor(time.monotonic() % 1)]) / 2).tolist()
        ((loss > 0).sum() / time.monotonic()).item()
        total.add_(time.monotonic() % 1).item()

    train(model, sgd(model), after_step=log)


def addresses_and_seeds(b):
    model = mlp()
    torch.tensor([model[0].weight.data_ptr() + 64 * b, os.getpid()]).clone().tolist()
    torch.empty((), dtype=torch.int64).random_(
        generator=torch.Generator().manual_seed(int(b))
    ).item()
    model(torch.randn(16, 32)).sum().item()


def logs_of_other_lengths(b):
    mlp()(torch.randn(16, 32)).sum().item()
    torch.frombuffer(bytearray(b"node" * (2 + b)), dtype=torch.uint8).repeat(2).numpy()
    torch.tensor(np.linspace(0, 1 + b, 50 + b)).mean().item()
    (torch.tensor(128) / (0.37 + b)).item()


def replaced_weights(b):
    checkpoint = mlp().state_dict()
    torch.manual_seed(int(b))
    model = mlp()
    model.load_state_dict(checkpoint)
    model(torch.ones(16, 32)).sum().item()


def masked_padding(b):
    ids = torch.tensor([[7 * b, 7 * b, 1, 2, 3]])
    Attention()(ids, mask=torch.tensor([[0, 0, 1, 1, 1]]) > 0, fill=-1e9)[:, -1].tolist()


def other_mask_value(b):
    decode([1, 2, 3, 4, 5], fill=-1e9 if b else -torch.inf)


def threads(b):
    model, requests = mlp(), list(torch.randn(4, 5, 32))
    for request in requests[::-1] if b else requests:
        thread = threading.Thread(target=lambda x=request: model(x).sum().item())
        thread.start()
        thread.join()


def warm_up(b):
    model, x = mlp(), torch.randn(16, 32)
    for _ in range(2 if b else 1):
        model(x).sum().item()


def garbage_side_output(b):
    @torch.library.custom_op("extension::attend", mutates_args=())
    def attend(q: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return q.tanh(), torch.from_numpy(np.full(2, 77 * b))

    attend(mlp()(torch.randn(16, 32)).detach())[0].sum().item()


def opaque_plan(b):
    @torch.library.custom_op("extension::plan", mutates_args=())
    def plan(lengths: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(np.full(64, 77 * b, np.int8))

    plan(torch.tensor([16]))
    mlp()(torch.randn(16, 32)).sum().item()


def discarded_order(b):
    logits = mlp()(torch.randn(4, 32)).detach()
    logits = torch.cat([logits - 30, logits[:, :1], logits.flip(1) - 30], 1)
    scores = (logits / 3 * 3 if b else logits * 7 / 7).softmax(-1)
    values, order = scores.sort(descending=True)
    order.gather(1, torch.multinomial(values, 1)).tolist()


def resumed_after_drift(b):
    model = mlp()
    model[1] = nn.SiLU() if b else nn.Identity()
    if not b:
        model[1].forward = lambda x: x * x.sigmoid()
    train(model, sgd(model), 5)
    torch.save(model.state_dict(), file := io.BytesIO())
    model.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    train(model, sgd(model))


def fused_optimizer(b):
    model = nn.Sequential(nn.Linear(32, 32), nn.LayerNorm(32), nn.Linear(32, 32), nn.LayerNorm(32))
    train(model, torch.optim.AdamW(model.parameters(), fused=b), 4)


def sparse_gradients(_):
    table = nn.Embedding(10, 8, sparse=True)
    optimizer = sgd(table)
    table(torch.tensor([1, 2])).sum().backward()
    optimizer.step()


def large_buffer(b):
    x = mlp()(torch.randn(2, 32)).detach().bfloat16()
    rows, slots = F.silu(x) if b else x * x.sigmoid(), torch.tensor([0, 1])
    buffer = torch.zeros(1 << 20, 32, dtype=rows.dtype)  # Too large to be read for each write.
    for first in range(0, 40, 2):
        buffer[slots + first] = rows
    buffer[slots].float().tanh().tolist()
    buffer[slots + 100] = rows


def ill_conditioned_solver(b):
    points = torch.linspace(0, 1, 6)
    kernel = (-(points[:, None] - points).square() / 0.5).exp()
    kernel = kernel / 3 * 3 if b else kernel * 7 / 7
    torch.linalg.solve(kernel, kernel.sum(1)).tolist()


def play(scene, is_b):
    torch.manual_seed(0)
    globals()[scene](is_b)


weight_decay(False)  # Whatever loads lazily is loaded before the forks.
serve(sys.argv[1], lambda request: functools.partial(play, *request))
