"""The stand-in CUDA driver for PyTorch programs. As a script, it runs another one on it."""

import contextlib
import ctypes
import runpy
import sys

import torch  # noqa: F401  # It is imported before cuInit, as in any program.

SCALE = b"_Z5scalePfPKffi"
SHIFT = b"_Z5shiftPfS_fi"
COLLECTIVE = b"ncclDevKernel_AllReduce"

cuda = ctypes.CDLL("libcuda.so.1")
cuda.stand_in_current_stream.restype = ctypes.POINTER(ctypes.c_void_p)


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def make(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


call("cuInit", 0)
call("cuCtxPushCurrent_v2", make("cuDevicePrimaryCtxRetain", 0))
module = make("cuModuleLoadData", b"test kernels")
kernels = {name: make("cuModuleGetFunction", module, name) for name in (SCALE, SHIFT, COLLECTIVE)}


def current_stream():
    return ctypes.c_void_p(cuda.stand_in_current_stream()[0])


def launch(kernel, y, x, a, blocks=1):
    values = [*(ctypes.c_void_p(t.data_ptr()) for t in (y, x)), ctypes.c_float(a)]
    values.append(ctypes.c_int(x.numel()))
    parameters = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    shape = (blocks, 1, 1, 128, 1, 1, 0)
    call("cuLaunchKernel", kernels[kernel], *shape, current_stream(), parameters, None)


def start_collective():
    stream = make("cuStreamCreate", 1)
    call("cuLaunchKernel", kernels[COLLECTIVE], 1, 1, 1, 1, 1, 1, 0, stream, None, None)


class Graph:
    @contextlib.contextmanager
    def capture(self):
        stream = make("cuStreamCreate", 1)
        cuda.stand_in_current_stream()[0] = stream
        call("cuStreamBeginCapture_v2", stream, 0)
        yield
        graph = ctypes.c_void_p()
        call("cuStreamEndCapture", stream, ctypes.byref(graph))
        cuda.stand_in_current_stream()[0] = None
        self.instance = make("cuGraphInstantiateWithFlags", graph, ctypes.c_uint64(0))
        call("cuGraphDestroy", graph)

    def replay(self):
        call("cuGraphLaunch", self.instance, current_stream())


if __name__ == "__main__":
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
