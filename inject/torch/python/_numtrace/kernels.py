"""Describes generated kernels to torch/kernel_call.cpp, which expects the fields in this order."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_CPP_SIGNATURE = re.compile(r'extern "C"[^(;]*\bvoid\s+\w+\s*\(([^)]*)\)')


class Parameter(NamedTuple):
    name: str
    use: str | None  # A numtrace::Use; None if it is not read.
    reason_to_skip: str = ""  # As an input.
    writes: bool = False
    origins: Sequence[Any] = ()  # The first of the chain comes last.
    reach: str = "whole"  # A numtrace::Reach.


class Kernel(NamedTuple):
    name: str
    random: bool
    parameters: list[Parameter]  # The tensors.


def _by_signature(name: str, writes: bool) -> Parameter:
    """What can be told without the graph. An in_out_ptr is often uninitialised."""
    if re.match("ws_ptr|sem_ptr", name):
        return Parameter(name, None)
    if not writes:
        return Parameter(name, "plain")
    return Parameter(name, None if name.startswith("out_ptr") else "if_written", writes=True)


def cpp_parameters(source: str) -> list[Parameter]:
    signature = _CPP_SIGNATURE.search(source)
    if signature is None:
        raise ValueError("a generated C++ kernel has no signature")
    pointers = (declaration for declaration in signature[1].split(",") if "*" in declaration)
    return [_by_signature(re.findall(r"\w+", p)[-1], "const" not in p.split()) for p in pointers]


def triton_name(autotuner: Any) -> str:
    return str(autotuner.inductor_meta.get("kernel_name") or autotuner.fn.__name__)


def triton_parameters(autotuner: Any) -> list[Parameter]:
    signature = autotuner.triton_meta["signature"]
    constants = autotuner.triton_meta.get("constants", {})
    pointers = (n for n, kind in signature.items() if kind.startswith("*") and n not in constants)
    # mutated_arg_names leaves out the ordinary outputs.
    return [
        _by_signature(
            n, n.startswith(("out_ptr", "in_out_ptr")) or n in autotuner.mutated_arg_names
        )
        for n in pointers
    ]
