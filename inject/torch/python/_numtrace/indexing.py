"""Tells from a generated kernel's source which of its tensors it touches only at given indices."""

import re


def is_only_indexed(pointer: str, source: str) -> bool:
    """In C++ and Triton alike, Inductor calls loop counters x0, r1... and loaded values tmp2..."""
    offsets = re.findall(rf"\b{pointer}(?:\[| \+ )([^,;=\]\n]*)", source)
    offsets += re.findall(rf"atomic_add_vec<[^(]*\({pointer}, (\w+)", source)
    return bool(offsets) and all(re.search(r"\btmp\d", offset) for offset in offsets)
