"""The usual ways to find a faulty operator. They are given the true pairs, and whole tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np


def is_close(a: Any, b: Any, is_bf16: bool) -> bool:
    """With the tolerances of torch.testing.assert_close."""
    return bool(np.allclose(a, b, rtol=1.6e-2 if is_bf16 else 1.3e-6, atol=1e-5))


AGREE: dict[str, Callable[[Any, Any, bool], bool]] = {
    "hash": lambda a, b, _: np.array_equal(a, b),
    "allclose": is_close,
    "norm": lambda a, b, is_bf16: is_close(np.linalg.norm(a), np.linalg.norm(b), is_bf16),
}


def first_differences(a: list[Any], b: list[Any]) -> dict[str, int | None]:
    """Takes each operator's result, with whether it was bfloat16."""
    pairs = [(x, y, is_bf16) for (x, is_bf16), (y, _) in zip(a, b, strict=False)]
    return {
        name: next((position for position, pair in enumerate(pairs) if not agree(*pair)), None)
        for name, agree in AGREE.items()
    }
