"""What a graph says about its generated code, kept beside that code for when it comes from a cache.

The caches serve one graph to every program that makes the same calls, and after edits that only
move lines. So each place is replaced by that of the same call in the present program.
"""

import contextlib
import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

from _numtrace.kernels import Kernel, Parameter
from _numtrace.provenance import Origin
from _numtrace.source_graph import Place, SourceGraph


class Notes(NamedTuple):
    """By the line of the generated code."""

    # Each kernel, with the parameters from which each of its outputs is computed.
    kernels: dict[int, tuple[Kernel, dict[str, list[str]]]]
    operators: dict[int, Place]


# Notes that another version of the library left are of use only if they have these fields.
_FORMAT = [kind._fields for kind in (Notes, Kernel, Parameter, Origin, Place)]


def _file_beside(code_path: str) -> Path:
    return Path(code_path).with_suffix(".numtrace")


class _Writer(pickle.Pickler):
    def persistent_id(self, thing: Any) -> tuple[Any, ...] | None:
        return tuple(thing) if isinstance(thing, Place) else None


class _Reader(pickle.Unpickler):
    present: dict[Any, Place] | None = None  # None if the places stay as they were.

    def persistent_load(self, place: tuple[Any, ...]) -> Place:
        return Place(*place) if self.present is None else self.present.get(place, Place())


def save(code_path: str, notes: Notes, source: SourceGraph | None) -> None:
    from torch._inductor.codecache import write_atomic

    data = io.BytesIO()
    calls = (source.signature, [tuple(place) for place in source.places]) if source else ("", [])
    pickle.dump((_FORMAT, *calls), data)
    _Writer(data).dump(notes)
    with contextlib.suppress(OSError):  # The next run does without.
        write_atomic(str(_file_beside(code_path)), data.getvalue())


def load(code_path: str, source: SourceGraph | None) -> Notes | None:
    """None if an untraced run filled the cache, or a program that makes other calls."""
    try:
        data = io.BytesIO(_file_beside(code_path).read_bytes())
        fields, signature, places = pickle.load(data)
        if fields != _FORMAT or (source is not None and source.signature != signature):
            return None
        reader = _Reader(data)
        if source is not None and source.places != places:
            reader.present = dict(zip(reversed(places), reversed(source.places), strict=True))
        notes: Notes = reader.load()
    except Exception:  # A damaged pickle may raise anything.
        return None
    return notes
