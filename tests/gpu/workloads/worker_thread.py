"""A thread is the first to use the GPU, while the main thread waits for it."""

import threading

import torch
from common import OPTIONS, batch


def work():
    model = torch.nn.Linear(32, 32).cuda()
    print((model(batch(8, 32)) * (2.01 if "fault" in OPTIONS else 2.0)).sum().item())


if "profiled" in OPTIONS:
    threading.setprofile(lambda *event: None)
worker = threading.Thread(target=work)
worker.start()
worker.join()
