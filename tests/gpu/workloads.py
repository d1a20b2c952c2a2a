"""The programs that gpu-check traces: workloads.py DEVICE NAME [VARIANT]. Each prints one line."""

import contextlib
import hashlib
import os
import statistics
import sys
import time

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

import torch
from torch.nn import functional

DEVICE, NAME = sys.argv[1:3]
VARIANT = sys.argv[3] if len(sys.argv) > 3 else ""
ON_GPU = DEVICE == "cuda"


def planted_operator(name):
    """Doubles its input; by a little more in the variant that has its name."""

    @torch.library.custom_op(f"check::{name}", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return x * (2.01 if name == VARIANT else 2.0)

    operator.register_fake(torch.empty_like)
    return operator


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.LayerNorm(64)
        self.qkv = torch.nn.Linear(64, 192)
        self.out = torch.nn.Linear(64, 64)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 32)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return x + functional.gelu(self.out(mixed.transpose(1, 2).flatten(2)))


def make_model():
    return torch.nn.Sequential(Block(), Block()).to(DEVICE)


def batch():
    return torch.randn(4, 32, 64).to(DEVICE)


def digest(*tensors):
    data = b"".join(t.detach().cpu().numpy().tobytes() for t in tensors)
    return hashlib.sha256(data).hexdigest()[:16]


def attention_backend(name):
    attention = torch.nn.attention
    fused = "EFFICIENT_ATTENTION" if ON_GPU else "FLASH_ATTENTION"
    return attention.sdpa_kernel(getattr(attention.SDPBackend, "MATH" if name == "math" else fused))


def fit(model, steps=2):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch()).square().mean().backward()
        optimizer.step()
    return digest(*model.parameters())


def poison_allocator():
    """Fills the memory that the allocator will hand out, without an operator to compare."""
    blocks = [torch.empty(size, device=DEVICE) for size in [1 << 17] * 64 + [1 << 24] * 4]
    if ON_GPU:
        import ctypes

        driver = ctypes.CDLL("libcuda.so.1")
        for block in blocks:
            place, size = ctypes.c_uint64(block.data_ptr()), ctypes.c_size_t(block.nbytes)
            driver.cuMemsetD8_v2(place, 0xFF if VARIANT == "poisoned" else 0, size)
        torch.cuda.synchronize()


def train():
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.backends.cuda.matmul.allow_tf32 = VARIANT == "tf32"
    if VARIANT in ("clean", "poisoned"):
        poison_allocator()
    with attention_backend("fused" if VARIANT == "fused" else "math"):
        return fit(make_model())


def launches():
    """Under the profiler, the number of kernels."""
    if VARIANT != "profiled":
        return train()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        train()
        torch.cuda.synchronize()
    kernels = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    return sum(not e.name.startswith(("Memcpy", "Memset", "Optimizer.")) for e in kernels)


def planted():
    forward, backward, stream = map(planted_operator, ("forward", "backward", "stream"))
    forward.register_autograd(lambda _, gradient: backward(gradient))
    layer = torch.nn.Linear(64, 64).to(DEVICE)
    y = forward(layer(batch()))
    y.square().mean().backward()
    side = torch.cuda.Stream() if ON_GPU else None
    if side:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side) if side else contextlib.nullcontext():
        z = stream(y.detach().tanh())
    if side:
        torch.cuda.current_stream().wait_stream(side)
    return digest(z.sin(), layer.weight.grad)


def hand_written():
    from triton_kernel import double

    x = batch().tanh()
    y = torch.empty_like(x)
    double[(x.numel() // 256,)](y, x, 2.01 if VARIANT == "fault" else 2.0, BLOCK=256)
    return digest(y.sin())


def compiled():
    torch.use_deterministic_algorithms(True)
    model = make_model()
    with attention_backend("math"):
        return fit(model if VARIANT == "eager" else torch.compile(model))


def reduce_overhead():
    model = torch.compile(make_model(), mode=VARIANT)
    with torch.no_grad(), attention_backend("math"):
        return digest(*[model(batch()).clone() for _ in range(5)])


def graph():
    calls = torch.zeros((), device=DEVICE)

    # The count is no argument, so the recorder cannot see why a call goes wrong.
    @torch.library.custom_op("check::late", mutates_args=())
    def late(x: torch.Tensor) -> torch.Tensor:
        return x * (1 + (calls.add_(1) == 101) * (0.01 if VARIANT == "fault" else 0.0))

    class Step(torch.nn.Linear):
        def forward(self, x):
            return late(super().forward(x).tanh())

    model, x = Step(64, 64).to(DEVICE).requires_grad_(False), batch()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        model(x)
    torch.cuda.current_stream().wait_stream(side)
    if VARIANT != "eager":
        captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(captured):
            y = model(x)
    for _ in range(102):
        if VARIANT == "eager":
            y = model(x)
        else:
            captured.replay()
        x.copy_(y)
    return digest(x)


def distributed():
    if ON_GPU:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.use_deterministic_algorithms(True)
    torch.distributed.init_process_group("nccl" if ON_GPU else "gloo")
    model = torch.nn.parallel.DistributedDataParallel(make_model())
    torch.manual_seed(torch.distributed.get_rank())
    with attention_backend("math"):
        result = fit(model)
    del model  # As the group's last owner it would join gloo's threads while holding the GIL.
    torch.distributed.destroy_process_group()
    return result


def gpt2():
    """The median seconds of a training step."""
    import transformers

    small = {} if ON_GPU else {"n_layer": 2, "n_embd": 96, "vocab_size": 1000}
    with torch.device(DEVICE):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**small))
        tokens = torch.randint(1000, (8, 1024) if ON_GPU else (2, 64))
    optimizer = torch.optim.AdamW(model.parameters())
    seconds = []
    for _ in range(13):
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        if ON_GPU:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[3:])


torch.manual_seed(0)
print(globals()[NAME]())
