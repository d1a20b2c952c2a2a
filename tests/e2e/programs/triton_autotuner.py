"""Runs Inductor's real CachingAutotuner on the host, with Python functions for its GPU binaries."""

import inspect
from types import SimpleNamespace

import torch
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

SOURCE = """
def triton_(in_out_ptr0, in_ptr0, in_ptr1, out_ptr0, scale, xnumel):
    total = tl.load(in_out_ptr0) + tl.load(in_ptr0)
    tl.store(in_out_ptr0, total)
    tl.atomic_max(in_ptr1, 7)
    tl.store(out_ptr0, scale * total)
"""


class Config:
    num_warps, num_stages, pre_hook = 4, 1, None

    def __init__(self, block):
        self.kwargs = {"XBLOCK": block}


class Launcher:
    store_cubin, cache_hash, n_regs, n_spills, shared = False, "", 0, 0, 0

    def __init__(self, block):
        self.config = Config(block)

    def __call__(self, in_out_ptr0, in_ptr0, in_ptr1, out_ptr0, scale, xnumel, **launch):
        in_out_ptr0.numpy()[:] += in_ptr0.numpy()
        in_ptr1.numpy()[:] = 7
        out_ptr0.numpy()[:] = scale * in_out_ptr0.numpy()


class Autotuner(CachingAutotuner):
    def bench(self, launcher, *arguments, **options):
        launcher(*(a.clone() if torch.is_tensor(a) else a for a in arguments))
        return 1 / launcher.config.kwargs["XBLOCK"]


pointers = dict.fromkeys(("in_out_ptr0", "in_ptr0", "in_ptr1", "out_ptr0"), "*fp32")
signature = pointers | {"scale": "fp32", "xnumel": "i32"}
launchers = [Launcher(64), Launcher(256), Launcher(128)]
kernel = Autotuner(
    SimpleNamespace(__name__="triton_", arg_names=list(signature), src=SOURCE),
    {"signature": signature, "device": DeviceProperties("cpu", 0, cc=0, multi_processor_count=1)},
    [launcher.config for launcher in launchers],
    save_cache_hook=None,
    mutated_arg_names=["in_out_ptr0", "in_ptr1"],
    optimize_mem=False,
    heuristic_type=HeuristicType.POINTWISE,
    inductor_meta={"kernel_name": "triton_poi_fused_add_0"},
    filename="kernel.py",
)
kernel.launchers = launchers

launch = {"stream": 0}
if "grid" in inspect.signature(kernel.run).parameters:
    launch["grid"] = (1, 1, 1)
total, addend, mutated, out = torch.zeros(4), torch.ones(4), torch.zeros(4), torch.empty(4)
kernel.run(total.clone(), addend, mutated.clone(), out, 0.5, 4, benchmark_run=True, **launch)
kernel.launchers = launchers
for _ in range(2):
    kernel.run(total, addend, mutated, out, 0.5, 4, **launch)  # launch
