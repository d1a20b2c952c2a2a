"""Traces the nodes of Inductor's graphs back to the operators, modules and lines they came from."""

import os
import re
import sys
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from _numtrace import modules

_TORCH_FOLDER = os.path.dirname(torch.__file__) + "/"
_FRAME = re.compile(r'File "(.*)", line (\d+)')
# Dynamo's ways to a module: L['self'].a.0, getattr(L['self']._modules['a'], '0'), G['model'].a[0]
_VARIABLE = re.compile(r"([LG])\['(\w+)'\]")
_STEP = re.compile(r"'([^']*)'|\[(-?\d+)\]|\.(\w+)")
_DETOURS = ("_modules", "__dict__", "cell_contents")
# What a module's own forward() calls it, and what dynamo's wrapper for torch's modules does.
_OWN_NAMES = ("self", "fn")
_POSITION_KEYS = ("nn_module_stack", "fwd_nn_module_stack", "stack_trace")
# A key of our own, which code generation does not look at.
_REPLACED_KEY = "numtrace_replaced"


class Place(NamedTuple):
    """See SourcePlace."""

    is_relative: bool = True
    module: str = ""
    module_class: str = ""
    file: str = ""
    line: int = 0


class Origin(NamedTuple):
    op: str
    place: Place


# A backward graph is compiled when its forward's variables are gone.
_paths_in_forward: dict[str, tuple[bool, str]] = {}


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


def _position_in_source(node: Any) -> dict[str, Any]:
    own = {key: node.meta[key] for key in _POSITION_KEYS if node.meta.get(key)}
    return dict(node.meta.get(_REPLACED_KEY) or own)


def watch_rewrites(pattern_matcher: Any) -> None:
    """A pattern's replacement, such as fused attention, forgets where the matched nodes were."""

    def remembering(apply: Any) -> Any:
        def remembering_apply(self: Any, match: Any, graph: Any, node: Any) -> Any:
            before, position = set(graph.nodes), _position_in_source(node)
            result = apply(self, match, graph, node)
            for made in set(graph.nodes) - before:
                made.meta[_REPLACED_KEY] = position
            return result

        return remembering_apply

    for entry in (pattern_matcher.ReplacementPatternEntry, pattern_matcher.GraphPatternEntry):
        entry.apply = remembering(entry.apply)


def _module_stack(node: Any) -> list[tuple[str, Any]]:
    position = _position_in_source(node)
    stack = position.get("nn_module_stack") or position.get("fwd_nn_module_stack") or {}
    return [entry for entry in stack.values() if _VARIABLE.search(entry[0])]


def _operator_name(node: Any) -> str | None:
    for operator in (node.meta.get("original_aten"), node.target):
        if isinstance(operator, torch._ops.OpOverload):
            return None if operator.is_view else str(operator._schema.name)
    return None


def _source_line(node: Any) -> tuple[str, int]:
    frames = _FRAME.findall(_position_in_source(node).get("stack_trace", ""))
    outside = [(file, int(line)) for file, line in frames if not file.startswith(_TORCH_FOLDER)]
    return outside[-1] if outside else ("", 0)


class Provenance:
    def __init__(self, graph: Any) -> None:
        self._order = {node: i for i, node in enumerate(graph.graph.nodes)}
        self._is_backward = graph.is_backward
        self._paths: dict[str, tuple[bool, str]] = {}
        self._roots: dict[int, weakref.ref[Module]] = {}
        if not self._is_backward:
            for node in self._order:
                for expression, _ in _module_stack(node)[:1]:
                    self._note_root(expression)

    def roots(self) -> list["weakref.ref[Module]"]:
        """The outermost modules whose calls were compiled into the graph."""
        return list(self._roots.values())

    def position(self, node: Any) -> tuple[int, str]:
        return self._order.get(node, -1), node.name

    def origins(self, result: Any, others: Iterable[Any]) -> list[Origin]:
        """`result` first, if it is known, then the others from the latest to the earliest."""
        nodes = sorted(others, key=self.position, reverse=True)
        if result is not None:
            nodes.insert(0, result)
        named = ((_operator_name(node), node) for node in nodes)
        return list(dict.fromkeys(Origin(name, self._place(node)) for name, node in named if name))

    def _place(self, node: Any) -> Place:
        stack = _module_stack(node)
        if not stack:
            return Place(True, "", "", *_source_line(node))
        expression, kind = stack[-1]
        class_name = getattr(kind, "__name__", str(kind).rpartition(".")[2])
        return Place(*self._path(expression), class_name, *_source_line(node))

    @staticmethod
    def _follow(expression: str) -> tuple[str, list[str], list[Any]]:
        """The variable, the steps from it, and the objects on the way."""
        variable = _VARIABLE.search(expression)
        assert variable is not None
        steps = ["".join(groups) for groups in _STEP.findall(expression[variable.end() :])]
        steps = [step for step in steps if step not in _DETOURS]
        objects = [_variable(*variable.groups())]
        for step in steps:
            objects.append(_member(objects[-1], step))
        return variable[2], steps, objects

    def _note_root(self, expression: str) -> None:
        name, _, objects = self._follow(expression)
        root = objects[0] if name in _OWN_NAMES and isinstance(objects[0], Module) else objects[-1]
        if isinstance(root, Module):
            modules.names.name_root(root)
            self._roots.setdefault(id(root), weakref.ref(root))

    def _path(self, expression: str) -> tuple[bool, str]:
        if expression not in self._paths:
            known = _paths_in_forward.get(expression) if self._is_backward else None
            self._paths[expression] = _paths_in_forward[expression] = known or self._resolve(
                expression
            )
        return self._paths[expression]

    def _resolve(self, expression: str) -> tuple[bool, str]:
        name, steps, objects = self._follow(expression)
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
