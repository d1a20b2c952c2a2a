"""Describes generated kernels to torch/kernel_call.cpp."""

import functools
import inspect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from _numtrace import pointer_use

_CPP_SIGNATURE = re.compile(r'extern "C"[^(;]*\bvoid\s+\w+\s*\(([^)]*)\)')


class Parameter(NamedTuple):
    name: str
    use: str | None  # A numtrace::Use; None if it is not read.
    reason_to_skip: str = ""  # As an input.
    writes: bool = False
    origins: Sequence[Any] = ()  # Of provenance.Origin, with the main one last.
    reach: str = "whole"  # A numtrace::Reach.


class Kernel(NamedTuple):
    name: str
    random: bool
    parameters: list[Parameter]  # The tensors.
    hidden_writes: bool = False  # It stores to addresses that it has loaded or computed.


def _parameter(name: str, reads: bool, writes: bool) -> Parameter:
    """What can be told without the graph. A buffer that is read back is often uninitialised."""
    if not reads:
        return Parameter(name, None, writes=writes)
    return Parameter(name, "if_written" if writes else "plain", writes=writes)


def cpp_parameters(source: str) -> list[Parameter]:
    signature = _CPP_SIGNATURE.search(source)
    if signature is None:
        raise ValueError("a generated C++ kernel has no signature")
    pointers = (declaration for declaration in signature[1].split(",") if "*" in declaration)
    named = ((re.findall(r"\w+", pointer)[-1], pointer.split()) for pointer in pointers)
    return [_parameter(n, not n.startswith("out_ptr"), "const" not in words) for n, words in named]


def triton_name(autotuner: Any) -> str:
    return str(autotuner.inductor_meta.get("kernel_name") or autotuner.fn.__name__)


@functools.cache
def _inductor_helpers() -> str:
    return (Path(torch.__file__).parent / "_inductor/runtime/triton_helpers.py").read_text("utf-8")


def triton_kernel(name: str, autotuner: Any, source: str = "") -> Kernel:
    """`source` is the whole module that defines the kernel."""
    constants = autotuner.triton_meta.get("constants", {})
    pointers = [
        parameter
        for parameter, kind in autotuner.triton_meta["signature"].items()
        if kind.startswith(("*", "tensordesc", "nvTmaDesc")) and parameter not in constants
    ]
    # Under TRITON_INTERPRET it holds only the Python function.
    function = getattr(autotuner.fn, "src", None) or inspect.getsource(autotuner.fn.fn)
    use = pointer_use.follow(function, [_inductor_helpers(), source], pointers, constants)
    # A user's kernel may write only a part of a buffer, so the rest carries over.
    kept = use.stored if autotuner.custom_kernel else set()
    parameters = [_parameter(p, p in use.loaded | kept, p in use.stored) for p in pointers]
    return Kernel(name, False, parameters, use.stores_elsewhere)
