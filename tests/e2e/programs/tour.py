"""One of each thing that an operator can do. Tests find the lines by their comments."""

import contextlib
import ctypes
import functools
import threading

import torch
import torch.nn.functional as F
from torch import nn


def arguments():
    x = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])  # literal
    x.t().sum(dim=[0], keepdim=True, dtype=torch.float64)  # transposed sum
    x.clamp(float("-inf"), 1e-30)  # clamp
    x.clone(memory_format=torch.contiguous_format)  # clone
    F.gelu(x, approximate="tanh")  # gelu
    (x * 2.5).max().item()  # number
    torch.equal(x, x)  # equal
    x.reshape(6).unsqueeze_(0).detach().split(2, 1)  # views
    torch.zeros_like(x, device="meta") + 1  # meta
    (x.to_sparse() * 2).to_dense()  # sparse
    with contextlib.suppress(RuntimeError):
        x @ x  # throws


def writes():
    x = torch.ones(4)  # ones
    x.mul_(3)  # in place
    torch.add(x, x, out=torch.empty(0))  # out
    torch.empty(4).copy_(x)  # copy
    torch._foreach_add_([x, x.clone()], 1.0)  # foreach
    cache = torch.empty(2, 3, 4)
    cache[:, 0] = x  # first slot
    cache[:, 1] = -x  # second slot
    cache[:, :2].sum()  # both slots
    cache[:, 0].sum()  # one slot
    F.batch_norm(x.view(2, 2), torch.zeros(2), torch.ones(2), training=True)  # batch norm


def unseen_writes():
    for way in ("numpy", "dlpack", "pointer"):
        x = torch.ones(4096)
        if way == "numpy":
            x.numpy()[1500] = 3
        elif way == "dlpack":
            torch.from_dlpack(x)[1500] = 3
        else:
            ctypes.c_float.from_address(x.data_ptr() + 6000).value = 3
        x.max()  # after an unseen write


def uninitialised():
    unsorted = torch.empty(3, 50)
    unsorted[torch.tensor([2, 0])] = 1.0  # partly filled
    unsorted[torch.tensor([1])] = 2.0
    unsorted.sum()  # filled
    torch.empty(300).double()
    torch.baddbmm(torch.empty(1, 9, 9), torch.ones(1, 9, 2), torch.ones(1, 2, 9), beta=0)
    scores = torch.randn(9, 2, 5, requires_grad=True)
    F.ctc_loss(scores.log_softmax(2), torch.ones(2, 3).long(), [9, 6], [3, 1]).backward()  # ctc
    F.rrelu(scores).sum().backward()
    nn.LSTM(5, 6)(scores)[0].sum().backward()
    nn.EmbeddingBag(7, 3)(torch.tensor([[1, 2], [3, 4]])).sum().backward()


def choices():
    scores = torch.tensor([[[1.0, 7.0, 3.0], [9.0, 2.0, 8.5]]]).bfloat16()
    scores.argmax(-1)  # argmax
    scores[0].t().topk(2, dim=0)  # topk


def randomness():
    q = torch.randn(1, 2, 4, 8)  # randn
    F.scaled_dot_product_attention(q, q, q)  # attention


def settings():
    x = torch.ones(2, 2)
    with torch.autocast("cpu", torch.bfloat16):
        x @ x  # autocast
    torch.use_deterministic_algorithms(True)
    torch.set_flush_denormal(True)
    x @ x  # changed settings
    torch.set_flush_denormal(False)
    torch.use_deterministic_algorithms(False)


def backward_elsewhere():
    x = torch.ones(3, requires_grad=True)
    loss = x.sin().sum()  # sine
    thread = threading.Thread(target=loss.backward)
    thread.start()
    thread.join()
    print(x.grad.tolist())


FORKING_SCRIPT = """
def far(x):
    return x.erfinv()

def near(x):
    return torch.wait(torch.jit._fork(far, x))
"""


def without_python():
    scripted = torch.jit.CompilationUnit(FORKING_SCRIPT).near
    scripted(torch.zeros(2))
    scripted(torch.ones(2))


class Nested(torch.autograd.Function):
    """From a depth of 60 on, the engine goes on in a thread of its own, as it does for a GPU."""

    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        if threading.get_ident() != threading.main_thread().ident:
            last_words = functools.partial(torch.sinc, gradient)
            torch.autograd.Variable._execution_engine.queue_callback(last_words)
        else:
            with torch.enable_grad():
                Nested.apply(torch.ones((), requires_grad=True)).backward()
        return gradient


def final_callback():
    Nested.apply(torch.ones((), requires_grad=True)).backward()


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return torch.full([2], index).exp2()


def loading():
    for context in ("fork", "spawn"):
        for batch in torch.utils.data.DataLoader(
            Rows(), 2, num_workers=1, multiprocessing_context=context
        ):
            print(batch.sum().item())  # batch


torch.manual_seed(0)
torch.arange(3)  # A spawned worker runs this too.
if __name__ == "__main__":
    loading()
    final_callback()  # Not last: torch aborts if that thread lets go of it while Python exits.
    arguments()
    writes()
    unseen_writes()
    uninitialised()
    choices()
    randomness()
    settings()
    backward_elsewhere()
    without_python()
