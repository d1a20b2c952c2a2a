"""Trains, and treats its files as training scripts do. Usage: checkpoints.py EPS FOLDER"""

import os
import shutil
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

torch.manual_seed(0)
Path(sys.argv[2]).mkdir(exist_ok=True)
os.chdir(sys.argv[2])
model = nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16, eps=float(sys.argv[1])), nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in torch.randn(2, 8, 16):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    with open("train.log", "a") as log:
        print(loss.item(), file=log)
    Path("next").mkdir()
    torch.save(optimizer.state_dict(), "next/optimizer.pt")
    save_file(model.state_dict(), "next/model.safetensors")
    shutil.rmtree("latest", ignore_errors=True)
    os.rename("next", "latest")

assert sorted(os.listdir("latest")) == ["model.safetensors", "optimizer.pt"]
assert load_file("latest/model.safetensors")["0.bias"].tolist() == model[0].bias.tolist()
with open("train.log") as log:
    os.chmod(log.fileno(), 0o640)
    os.utime(log.fileno())
