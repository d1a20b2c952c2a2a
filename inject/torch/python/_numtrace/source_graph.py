"""The graph that the program hands to Inductor, which knows its modules and lines.

Whatever the caches hold, this graph is traced anew in each run.
"""

import contextvars
import hashlib
import os
import re
import sys
import weakref
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from _numtrace import modules

_TORCH_FOLDER = os.path.dirname(torch.__file__) + "/"
_FRAME = re.compile(r'File "(.*)", line (\d+)')
# Dynamo's ways to a module: L['self'].a.0, getattr(L['self']._modules['a'], '0'), G['model'].a[0]
_VARIABLE = re.compile(r"([LG])\['(\w+)'\]")
_STEP = re.compile(r"'([^']*)'|\[(-?\d+)\]|\.(\w+)")
_SKIPPED_STEPS = ("_modules", "__dict__", "cell_contents")
# What a module's own forward() calls it, and what dynamo's wrapper for torch's modules does.
_OWN_NAMES = ("self", "fn")


class Place(NamedTuple):
    """See SourcePlace."""

    is_relative: bool = True
    module: str = ""
    module_class: str = ""
    file: str = ""
    line: int = 0


def _variable(scope: str, name: str) -> Any:
    """Its value in the frame that is being compiled."""
    try:
        frame = sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator.current_tx()
        return (frame.f_locals if scope == "L" else frame.f_globals).get(name)
    except (KeyError, AttributeError):
        return None


def _member(owner: Any, step: str) -> Any:
    """Without running any of the program's code."""
    if isinstance(owner, dict):
        return dict.get(owner, step)
    members = getattr(owner, "__dict__", {})
    children = members.get("_modules", {})
    if step in children or not step.lstrip("-").isdigit():
        return children.get(step, members.get(step))
    items = owner if isinstance(owner, (list, tuple)) else list(children.values())
    return items[int(step)] if -len(items) <= int(step) < len(items) else None


def _follow(expression: str) -> tuple[str, list[str], list[Any]]:
    """The variable, the steps from it, and the objects on the way."""
    variable = _VARIABLE.search(expression)
    assert variable is not None
    steps = ["".join(groups) for groups in _STEP.findall(expression[variable.end() :])]
    steps = [step for step in steps if step not in _SKIPPED_STEPS]
    objects = [_variable(*variable.groups())]
    for step in steps:
        objects.append(_member(objects[-1], step))
    return variable[2], steps, objects


def _module_path(expression: str) -> tuple[bool, str]:
    name, steps, objects = _follow(expression)
    start, path = (modules.names.path(objects[i]) for i in (0, -1))
    if path is None:
        return True, ".".join(step for step in steps if step not in modules.WRAPPED_NAMES)
    if (
        name in _OWN_NAMES
        and start is not None
        and (not start or f"{path}.".startswith(f"{start}."))
    ):
        return True, path.removeprefix(start).removeprefix(".")
    return False, path


def _module_stack(meta: dict[str, Any]) -> list[tuple[str, Any]]:
    stack = meta.get("nn_module_stack") or meta.get("fwd_nn_module_stack") or {}
    return [entry for entry in stack.values() if _VARIABLE.search(entry[0])]


def _source_line(meta: dict[str, Any]) -> tuple[str, int]:
    frames = _FRAME.findall(meta.get("stack_trace") or "")
    outside = [(file, int(line)) for file, line in frames if not file.startswith(_TORCH_FOLDER)]
    return outside[-1] if outside else ("", 0)


class SourceGraph:
    def __init__(self, graph: Any) -> None:
        nodes = [node for node in graph.nodes if node.op.startswith("call_")]
        # A backward graph is compiled when its forward's variables are gone.
        self._paths: dict[str, tuple[bool, str]] = {}
        # The outermost modules whose calls were compiled into the graph, by their ids.
        self.roots: dict[int, weakref.ref[Module]] = {}
        self.code_without_notes: list[Any] = []  # Of inductor.CachedCode.
        for node in nodes:
            for expression, _ in _module_stack(node.meta)[:1]:
                self._note_root(expression)
        self.places = [self.place(node.meta) for node in nodes]
        calls = " ".join(str(getattr(node.target, "__name__", node.target)) for node in nodes)
        # Equal for graphs that make the same calls, from whichever modules and lines.
        self.signature = hashlib.sha256(calls.encode()).hexdigest()

    def place(self, meta: dict[str, Any]) -> Place:
        """Of a node of this graph, or of one that was made from it."""
        stack = _module_stack(meta)
        if not stack:
            return Place(True, "", "", *_source_line(meta))
        expression, kind = stack[-1]
        if expression not in self._paths:
            self._paths[expression] = _module_path(expression)
        class_name = getattr(kind, "__name__", str(kind).rpartition(".")[2])
        return Place(*self._paths[expression], class_name, *_source_line(meta))

    def _note_root(self, expression: str) -> None:
        name, _, objects = _follow(expression)
        root = objects[0] if name in _OWN_NAMES and isinstance(objects[0], Module) else objects[-1]
        if isinstance(root, Module):
            modules.names.name_root(root)
            self.roots.setdefault(id(root), weakref.ref(root))


# The one for which code is being generated or taken from a cache.
current = contextvars.ContextVar[SourceGraph | None]("source graph", default=None)
