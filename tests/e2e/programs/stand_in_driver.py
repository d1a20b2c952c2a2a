"""Launches the stand-in driver's own kernels from a PyTorch program, as an extension would."""

import ctypes

import torch

SCALE = b"_Z5scalePfPKffi"
SHIFT = b"_Z5shiftPfS_fi"
COLLECTIVE = b"ncclDevKernel_AllReduce"

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def make(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


torch.empty(1, device="cuda")  # Makes a context current, and leaves memory in the allocator.
module = make("cuModuleLoadData", b"test kernels")
kernels = {name: make("cuModuleGetFunction", module, name) for name in (SCALE, SHIFT, COLLECTIVE)}


def launch(kernel, y, x, a, blocks=1):
    values = [*(ctypes.c_void_p(t.data_ptr()) for t in (y, x)), ctypes.c_float(a)]
    values.append(ctypes.c_int(x.numel()))
    parameters = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    shape = (blocks, 1, 1, 128, 1, 1, 0)
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    call("cuLaunchKernel", kernels[kernel], *shape, stream, parameters, None)


def start_collective():
    stream = make("cuStreamCreate", 1)
    call("cuLaunchKernel", kernels[COLLECTIVE], 1, 1, 1, 1, 1, 1, 0, stream, None, None)
