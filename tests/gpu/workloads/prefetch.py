"""Scaled float16 training. With `streams`, no copy to or from the host is waited for."""

import torch
from common import OPTIONS
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

overlaps = "streams" in OPTIONS
model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 8)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
scaler = torch.amp.GradScaler("cuda", init_scale=256.0)
data = TensorDataset(torch.randn(24, 32), torch.randint(8, (24,)))
main = torch.cuda.current_stream()
copies = torch.cuda.Stream() if overlaps else main
losses = []
for tensors in DataLoader(data, 8, pin_memory=True):
    with torch.cuda.stream(copies):
        x, labels = (tensor.cuda(non_blocking=overlaps) for tensor in tensors)
    main.wait_stream(copies)
    for tensor in (x, labels):
        tensor.record_stream(main)
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.float16):
        loss = nn.functional.cross_entropy(model(x), labels)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    losses.append(loss.detach().to("cpu", non_blocking=overlaps))
torch.cuda.synchronize()
print(torch.stack(losses).tolist())
