"""Models whose kernels the stand-in driver runs. The argument names a scenario."""

import sys

import stand_in_driver as driver
import torch


def run_kernel(kernel, x, a):
    y = torch.empty_like(x)
    driver.launch(kernel, y, x, a, blocks=2 if "other_grid" in sys.argv else 1)
    return y


library = torch.library.Library("demo", "DEF")
for name, kernel in (("scale", driver.SCALE), ("shift", driver.SHIFT)):
    library.define(f"{name}(Tensor x, float a) -> Tensor")
    library.impl(name, lambda x, a, kernel=kernel: run_kernel(kernel, x, a), "CUDA")


class Map(torch.nn.Module):
    def __init__(self, operator, a):
        super().__init__()
        self.operator, self.a = operator, a

    def forward(self, x):
        return self.operator(x, self.a)


class HandWritten(torch.nn.Module):
    def forward(self, x):
        return run_kernel(driver.SHIFT, x, 0.5)


def train(device):
    layers = [torch.nn.Linear(16, 48), torch.nn.GELU(), torch.nn.Linear(48, 4)]
    model = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=True)
    for _ in range(2):
        optimizer.zero_grad()
        loss = model(torch.randn(40, 16).to(device)).square().mean()
        loss.backward()
        optimizer.step()
    print(loss.item().hex())


def hand_written():
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), HandWritten(), torch.nn.Tanh()).cuda()
    with torch.no_grad():
        x = model(torch.randn(8, 16).cuda())
        driver.launch(driver.SCALE, x, x, 2)
        print(x.sum().item())


def rewrapped(x):
    """The same memory in a new storage, as torch.compile's graphs take and return it."""
    storage = torch._C._construct_storage_from_data_pointer(x.data_ptr(), x.device, x.nbytes)
    return torch.empty(0, device="cuda").set_(storage)


def decode(graphed):
    torch.cuda.nvtx.range_push("decode")
    maps = [Map(torch.ops.demo.scale, 0.5), Map(torch.ops.demo.shift, 0.1)]
    model = torch.nn.Sequential(*maps)
    x = torch.randn(100).cuda()
    x.copy_(model(x))
    graph = torch.cuda.CUDAGraph()
    if graphed:
        with torch.cuda.graph(graph):
            y = model(x)
    for _ in range(104):
        if graphed:
            graph.replay()
            rewrapped(x).copy_(rewrapped(y))
        else:
            x.copy_(model(x))
    print(x.sum().item())


def views():
    x = torch.ops.demo.shift(torch.randn(12, 10).cuda(), 0.5)
    x[:, 1::3].t().mul_(3)
    print(x.flatten().cumsum(0).sum().item())


def benchmarked():
    from torch._inductor.runtime.benchmarking import benchmarker

    x = torch.zeros(100, device="cuda")
    benchmarker.benchmark_gpu(lambda: driver.launch(driver.SHIFT, x, x, 1))
    print(x.sum().item())


def collective():
    driver.start_collective()
    x = torch.ones(100, device="cuda") * 2
    driver.cuda.stand_in_peer_arrives()
    print((x + 1).sum().item())


torch.manual_seed(0)
scenarios = {"hand_written": hand_written, "collective": collective}
scenarios |= {"eager": lambda: decode(False), "graph": lambda: decode(True)}
scenarios |= {"views": views, "train": lambda: train("cuda"), "on_cpu": lambda: train("cpu")}
scenarios["benchmarked"] = benchmarked
scenarios[sys.argv[1]]()
