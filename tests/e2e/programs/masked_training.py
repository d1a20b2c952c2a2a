"""Trains with masks, micro-batches and clipping. Prints each step, its loss and gradient norm."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
model = torch.nn.Linear(8, 8)
optimizer = torch.optim.AdamW(model.parameters())
future = torch.ones(6, 6, dtype=torch.bool).triu(1)
lowest = torch.finfo().min * future
logged = torch.zeros(())
for step in range(4):
    total = 0
    for _ in range(2):
        x = model(torch.randn(6, 8))
        scores = (x @ x.T).masked_fill(future, float("-inf")) + (lowest + lowest)
        y = scores.softmax(-1) @ x + F.scaled_dot_product_attention(x, x, x, attn_mask=~future)
        loss = F.cross_entropy(y, torch.arange(6)) + 0.1 * x.square().mean()
        logged += loss.detach()
        accuracy = (y.argmax(-1) == torch.arange(6)).float().mean()
        loss.backward()
        total += loss.item()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 0.01)
    optimizer.step()
    optimizer.zero_grad(set_to_none=step % 2 == 0)
    print(step, total, norm.item())
