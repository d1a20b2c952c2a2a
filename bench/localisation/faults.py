"""Plants one fault inside an operator's call, where a trace shows it as that operator's result."""

import math
import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

FEWEST_ELEMENTS = 64

# Each changes a matrix: the result with its leading dimensions merged. `stale` is the last result
# of the same shape.
Fault = Callable[[Tensor, Tensor | None, random.Random], object]


def wrong_row(rows: Tensor, _: Tensor | None, dice: random.Random) -> None:
    size = float(rows.double().square().mean().sqrt())
    rows[dice.randrange(len(rows))] = torch.tensor([dice.gauss(0, size) for _ in rows[0]])


def swapped_rows(rows: Tensor, _: Tensor | None, dice: random.Random) -> None:
    pair = dice.sample(range(len(rows)), 2)
    rows[pair] = rows[pair[::-1]]


FAULTS: dict[str, Fault] = {
    "scale": lambda rows, _, dice: rows.mul_(1.01),
    "row": wrong_row,
    "channel": lambda rows, _, dice: rows[:, dice.randrange(rows.shape[1])].zero_(),
    "swap": swapped_rows,
    "stale": lambda rows, stale, _: stale is None or rows.copy_(stale.reshape(rows.shape)),
    "bf16": lambda rows, _, dice: rows.copy_(rows.bfloat16()),
    "nan": lambda rows, _, dice: rows.view(-1)[dice.randrange(rows.numel())].fill_(math.nan),
}


def relative_error(a: Tensor, b: Tensor) -> float:
    a, b = a.double(), b.double()
    if not torch.equal(a.isfinite(), b.isfinite()):
        return math.inf
    ordinary = a.abs() < 1e9  # Neither a mask nor inf.
    scale = max(float(a[ordinary].norm()), float(b[ordinary].norm()))
    return float((a - b)[ordinary].norm()) / scale if scale else 0.0


def computes(op: Any) -> bool:
    name = op._schema.name
    return not (op.is_view or "empty" in name or "view" in name or "split" in name)


class Watcher(TorchDispatchMode):
    """Keeps every operator's first result. With a fault, plants it at the first operator from
    `position` on, in the given step, that it changes."""

    def __init__(self, fault: dict[str, Any] | None, keeps_arrays: bool = True) -> None:
        super().__init__()
        self.keeps_arrays = keeps_arrays
        self.fault = fault
        self.step = 0
        self.phase = "forward"
        self.results: list[Tensor] = []
        self.arrays: list[tuple[Any, bool]] = []  # The same for NumPy, and whether it was bfloat16.
        self.candidates: list[tuple[int, int, str]] = []  # Position, step and phase.
        self.planted: dict[str, Any] | None = None

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        returned = op(*args, **(kwargs or {}))
        result = next((leaf for leaf in tree_leaves(returned) if isinstance(leaf, Tensor)), None)
        if result is None or not computes(op):
            return returned
        if self.phase != "optimizer" and self.is_matrix(result):
            self.candidates.append((len(self.results), self.step, self.phase))
            if self.fault and not self.planted and self.step == self.fault["step"]:
                self.plant(self.fault, op, result)
        self.results.append(result.detach().clone())
        if self.keeps_arrays:
            self.arrays.append((self.results[-1].double().numpy(), result.dtype == torch.bfloat16))
        return returned

    @staticmethod
    def is_matrix(result: Tensor) -> bool:
        enough = result.numel() >= FEWEST_ELEMENTS and result.numel() > result.shape[-1]
        return enough and result.is_floating_point()

    def plant(self, fault: dict[str, Any], op: Any, result: Tensor) -> None:
        if len(self.results) < fault["position"]:
            return
        alike = (
            r for r in self.results[::-1] if (r.shape, r.dtype) == (result.shape, result.dtype)
        )
        stale = next(alike, None)
        # A convolution's channels are its second dimension.
        is_image = result.dim() == 4 and fault["model"] == "resnet"
        target = result.movedim(1, -1) if is_image else result
        if is_image and stale is not None:
            stale = stale.movedim(1, -1)
        rows = target.reshape(-1, target.shape[-1]).clone(memory_format=torch.contiguous_format)
        FAULTS[fault["kind"]](rows, stale, random.Random(fault["seed"]))
        size = relative_error(target, rows.view(target.shape))
        if size > 0:
            target.copy_(rows.view(target.shape))
            self.planted = {
                "position": len(self.results),
                "op": op._schema.name,
                "phase": self.phase,
                "size": size,
                "above_rounding": size > torch.finfo(result.dtype).eps,
            }
