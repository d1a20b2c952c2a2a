"""Searching other libraries' objects for values that we know they hold."""

from collections.abc import Iterable

import _numtrace_native as native

WORD = 8


class SelfCheckError(Exception):
    pass


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SelfCheckError(f"{what} is not as expected")


def first(candidates: Iterable[int], what: str) -> int:
    for candidate in candidates:
        return candidate
    raise SelfCheckError(f"{what} was not found")


def words(address: int, count: int) -> list[int]:
    """As many of `count` words as can be read."""
    if address <= 0 or address % WORD:
        return []
    before_next_page = (4096 - address % 4096) // WORD
    return native.peek(address, count) or native.peek(address, min(count, before_next_page))


def word(address: int) -> int:
    return (words(address, 1) or [0])[0]


def read_bytes(address: int, size: int) -> bytes:
    return b"".join(w.to_bytes(WORD, "little", signed=True) for w in words(address, size // WORD))


def offsets_of(value: int, address: int, count: int) -> list[int]:
    return [i * WORD for i, found in enumerate(words(address, count)) if found == value]


def changed_bytes(before: bytes, after: bytes) -> list[int]:
    return [i for i, (old, new) in enumerate(zip(before, after, strict=True)) if old != new]
