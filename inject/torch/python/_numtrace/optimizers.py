"""Whether the program trains, which decides where its steps begin."""

import functools
import gc

import _numtrace_native as native
import torch
from torch.optim import Optimizer


def were_made(kind: type = Optimizer) -> bool:
    # An optimizer marks its class's step() when it is first instantiated.
    return getattr(getattr(kind, "step", None), "hooked", False) or any(
        map(were_made, kind.__subclasses__())
    )


@functools.cache
def _trained_parameters() -> set[int]:
    found = native.instances_of(Optimizer, gc.get_objects) if were_made() else []
    groups = (group for optimizer in found for group in vars(optimizer).get("param_groups", ()))
    return {id(parameter) for group in groups for parameter in group["params"]}


def begin_block() -> None:
    _trained_parameters.cache_clear()


def train(root: torch.nn.Module) -> bool:
    """For a block, in a process whose earlier cells or tests may have trained other models."""
    trained = _trained_parameters()
    return bool(trained) and not trained.isdisjoint(map(id, torch.nn.Module.parameters(root)))
