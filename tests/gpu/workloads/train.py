"""Three steps of a small language model. With `profiled` it ends with the number of its kernels."""

import contextlib

import torch
from common import DEVICE, OPTIONS, Block, compiled_if_asked, digest
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

BACKENDS = {
    "math": SDPBackend.MATH,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
}


def train():
    model = nn.Sequential(nn.Embedding(50, 64), Block(), nn.Linear(64, 50)).to(DEVICE)
    kind = {"foreach": False} if "for-loop" in OPTIONS else {"fused": "fused" in OPTIONS or None}
    optimizer = torch.optim.AdamW(model.parameters(), **kind)
    forward = compiled_if_asked(model)
    for _ in range(3):
        tokens = torch.randint(50, (2, 17)).to(DEVICE)
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled="bfloat16" in OPTIONS):
            scores = forward(tokens[:, :-1]).flatten(0, 1)
            loss = nn.functional.cross_entropy(scores, tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        print(loss.item())
    print(digest(*model.parameters()))


with contextlib.ExitStack() as stack:
    for name in OPTIONS & BACKENDS.keys():
        stack.enter_context(sdpa_kernel(BACKENDS[name]))
    if "profiled" in OPTIONS:
        activities = [torch.profiler.ProfilerActivity.CUDA]
        profile = stack.enter_context(torch.profiler.profile(activities=activities))
    train()
if "profiled" in OPTIONS:
    events = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not e.name.startswith(("Memcpy", "Memset", "Optimizer.")) for e in events))
