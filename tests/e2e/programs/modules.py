"""Calls modules in the ways that programs do, first without an optimizer and then with one."""

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
        self.head = nn.Linear(4, 2)

    def forward(self, x, reentrant=None):
        if reentrant is None:
            x = self.encoder(x)
        else:
            x = checkpoint(self.encoder, x, use_reentrant=reentrant)
        return nn.Softmax(-1)(self.head(x))  # head


torch.manual_seed(0)
model, x = Net(), torch.randn(3, 4, requires_grad=True)
with torch.no_grad():
    model.encoder(x)
    for _ in range(3):
        model(x)

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for reentrant in (None, True, False, None):
    for _ in range(2):
        model(x, reentrant)[:, 0].sum().backward()
    optimizer.step()
    optimizer.zero_grad()
print(model.head.weight.tolist())
