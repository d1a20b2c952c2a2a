"""PyTorch calls install() at the end of its import, as it does for any out-of-tree backend."""

import ctypes


def install():
    import torch

    ctypes.PyDLL("libfake_operators.so").wrap_cuda_operators()
    torch._C._set_cudnn_enabled(False)
