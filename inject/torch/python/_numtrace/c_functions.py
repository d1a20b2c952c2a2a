"""Has functions that are written in C watched; see python/interception.h."""

from types import BuiltinFunctionType, MethodDescriptorType
from typing import Any

import _numtrace_native as native
import torch

from _numtrace.memory import WORD

# Where each kind of function object points to its definition.
_DEFINITION_OFFSETS = {
    BuiltinFunctionType: object.__basicsize__,
    MethodDescriptorType: object.__basicsize__ + 3 * WORD,
}


def intercept(function: Any, name: str, role: str) -> None:
    """Anything but a C function is left alone. torch/native_interception.cpp has the roles."""
    if type(function).__name__ == "instancemethod":  # A method of pybind11's.
        function = function.__func__
    offset = _DEFINITION_OFFSETS.get(type(function))
    if offset and not native.intercept(id(function) + offset, function.__name__, name, role):
        native.declare_untraced(f"calls of {name} are not observed")


def watch_torch() -> None:
    for name in ("_to_dlpack", "_to_dlpack_versioned"):
        intercept(getattr(torch._C, name, None), name, "export")
