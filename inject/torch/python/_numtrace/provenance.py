"""Traces the nodes of Inductor's graphs back to the operators, modules and lines they came from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from _numtrace import source_graph
from _numtrace.source_graph import Place, SourceGraph

_POSITION_KEYS = ("nn_module_stack", "fwd_nn_module_stack", "stack_trace")
# A key of our own, which code generation does not look at.
_REPLACED_KEY = "numtrace_replaced"


class Origin(NamedTuple):
    op: str
    place: Place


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


def _operator_name(node: Any) -> str | None:
    for operator in (node.meta.get("original_aten"), node.target):
        if isinstance(operator, torch._ops.OpOverload):
            return None if operator.is_view else str(operator._schema.name)
    return None


class Provenance:
    def __init__(self, graph: Any) -> None:
        self._order = {node: i for i, node in enumerate(graph.graph.nodes)}
        self._source = source_graph.current.get() or SourceGraph(graph.graph)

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
        return self._source.place(_position_in_source(node))
