"""Starts the driver before torch is imported. Prints each CUPTI that is loaded in the end."""

import ctypes
from pathlib import Path

assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0

from common import batch  # noqa: E402

batch(8).tanh().sum().item()
mapped = Path("/proc/self/maps").read_text().split()
print(*{word for word in mapped if "libcupti" in word}, sep="\n")
