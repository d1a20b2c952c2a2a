"""Prints the median seconds of a training step of GPT-2, or of a `tiny` one."""

import statistics
import time

import torch
import transformers
from common import OPTIONS

tiny = "tiny" in OPTIONS
sizes = {"n_layer": 1, "n_embd": 96, "vocab_size": 1000, "attn_pdrop": 0.0} if tiny else {}
with torch.device("cuda"):
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    tokens = torch.randint(1000, (2, 16) if tiny else (8, 1024))
optimizer = torch.optim.AdamW(model.parameters())
seconds = []
for _ in range(4 if tiny else 13):
    start = time.perf_counter()
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    torch.cuda.synchronize()
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[3:]))
