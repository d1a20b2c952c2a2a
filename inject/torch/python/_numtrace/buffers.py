"""Matches the calls in generated code with the buffers of the graph that it was generated from."""

import re
from collections import defaultdict
from typing import Any

from _numtrace.kernels import Kernel, Parameter
from _numtrace.operator_facts import ALLOCATES
from _numtrace.provenance import Origin, Provenance
from _numtrace.source_graph import Place
from _numtrace.wrapper_code import Statement, WrapperCode

_RANDOM = re.compile(r"inductor_rand|philox_rand")


def _is_a(thing: Any, *class_names: str) -> bool:
    return any(kind.__name__ in class_names for kind in type(thing).__mro__)


def _attribute_to_kernel(origins: list[Origin], kernel: Kernel) -> list[Origin]:
    """Of a buffer that a user's kernel fills, the graph knows only where it was allocated."""
    if origins and all(ALLOCATES.fullmatch(op.removeprefix("aten::")) for op, _ in origins):
        return [Origin(kernel.name, origins[0].place)]
    return origins


class Buffers:
    """Call its methods for the statements in their order."""

    def __init__(self, graph: Any, code: WrapperCode) -> None:
        self.provenance = Provenance(graph)
        self._code = code
        self._buffers = graph.name_to_buffer
        self._scheduled = graph.scheduler.name_to_buf
        self._tensors = {*graph.graph_inputs, *graph.constants, *self._buffers}
        self._workspaces = code.allocated - self._tensors
        called = [name for name, buffer in self._buffers.items() if _is_a(buffer, "ExternKernel")]
        self._written = {*graph.graph_inputs, *graph.constants, *called}
        self._passed = {name for s in code.statements for name in (*s.arguments, s.result)}
        self._foreign_nodes = self._find_foreign_nodes(graph)
        # A buffer that changes another in place goes by that one's name in the code.
        self._real_names = dict(graph.scheduler.mutation_real_name)
        self._mutators = defaultdict(list)
        for name in self._buffers:
            if name in self._real_names:
                self._mutators[self._real_names[name]].append(name)

    def place_of_call(self, statement: Statement) -> Place | None:
        name = statement.result
        if name is None and statement.arguments:
            name = self._take_mutator(statement.arguments[0] or "")
        if name not in self._buffers:
            return None
        self._written.add(name)
        buffer = getattr(self._buffers[name], "mutating_node", self._buffers[name])
        origins = self.provenance.origins(buffer.origin_node, buffer.origins)
        return origins[0].place if origins else None

    def describe_kernel(
        self, statement: Statement, kernel: Kernel
    ) -> tuple[Kernel, dict[str, list[str]]]:
        """Also returns the parameters from which each output is computed."""
        names = [name for name in statement.arguments if name in self._tensors | self._workspaces]
        if len(names) != len(kernel.parameters):
            return kernel, {}
        pairs = list(zip(kernel.parameters, names, strict=True))
        outputs = {name for parameter, name in pairs if parameter.writes}
        parameters, sources, random = [], {}, False
        for parameter, name in pairs:
            if name in self._workspaces and not self._finished_from(name):
                parameter = Parameter(parameter.name, None)  # The kernel's own scratch memory.
            elif parameter.writes:
                parts, leaves = self._expand(self._versions_written(name, statement))
                random |= any(_RANDOM.search(str(n.target)) for part in parts for n in part.origins)
                use = "if_filled" if self._reads_first(parameter, name, parts) else None
                origins = _attribute_to_kernel(self._origins(parts), kernel)
                parameter = parameter._replace(use=use, origins=origins[::-1])
                sources[parameter.name] = [
                    other.name
                    for other, other_name in pairs
                    if (
                        use
                        if other_name == name and other.writes
                        else leaves & self._in_place_sources(other_name)
                    )
                ]
            elif self._is_made_here(name, outputs):
                parameter = parameter._replace(reason_to_skip="the kernel itself fills it")
            parameters.append(parameter)
        self._written |= outputs
        return kernel._replace(random=random, parameters=parameters), sources

    def _find_foreign_nodes(self, graph: Any) -> set[Any]:
        """Nodes that Inductor lists among a buffer's origins although they do not compute it.

        They are the external call that reads the buffer, and the copy back into an input.
        """
        buffers = self._buffers.values()
        called = (self._latest_first(b)[:1] for b in buffers if _is_a(b, "ExternKernel"))
        computed = {b.origin_node for b in buffers if _is_a(b, "ComputedBuffer")}
        write_backs = {
            node for node in graph.graph.nodes if str(node.target) == "aten.copy_.default"
        }
        return ({node for nodes in called for node in nodes} - computed) | write_backs

    def _take_mutator(self, name: str) -> str | None:
        return self._mutators[name].pop(0) if self._mutators[name] else None

    def _reads(self, name: str) -> list[str]:
        scheduled = self._scheduled.get(name)
        return [read.name for read in scheduled.defining_op.read_writes.reads] if scheduled else []

    def _is_internal(self, name: str) -> bool:
        """Whether it is computed and used up within one kernel."""
        buffer = self._buffers.get(name)
        return name not in self._passed and _is_a(buffer, "ComputedBuffer", "TemplateBuffer")

    def _versions_written(self, name: str, statement: Statement) -> list[str]:
        """The buffers that this statement computes into `name`, the last one first."""
        if name in self._workspaces:
            return self._finished_from(name)
        versions = [] if name in self._written or name not in self._buffers else [name]
        pending = self._mutators[name]
        while pending and self._is_internal(pending[0]):
            if versions and not self._is_ready(pending[0], statement):
                break
            versions.insert(0, pending.pop(0))
        return versions

    def _finished_from(self, workspace: str) -> list[str]:
        """The buffers that the code sums up from a kernel's partial results in its workspace."""
        sums = (s for s in self._code.statements if s.callee.startswith(f"{workspace}["))
        return [s.result for s in sums if s.result in self._buffers]

    def _is_ready(self, name: str, statement: Statement) -> bool:
        """Whether the statement is given all that this buffer is computed from."""
        given = set().union(*(self._in_place_sources(a) for a in statement.arguments if a))
        return self._expand([name])[1] <= given

    def _expand(self, names: list[str]) -> tuple[list[Any], set[str]]:
        """These buffers with the internal ones behind them, and the names of what those read."""
        parts, leaves = list(names), set()
        for part in parts:
            for read in self._reads(part):
                if read in self._real_names or not self._is_internal(read):
                    leaves.add(self._real_names.get(read, read))
                elif read not in parts:
                    parts.append(read)
        return [self._buffers[part] for part in parts], leaves

    def _in_place_sources(self, name: str) -> set[str]:
        """`name` and the buffers that it is computed from in place."""
        names = {name}
        while name in self._buffers and (earlier := self._code.memory_from.get(name)):
            if earlier in names or earlier not in self._reads(name):
                break
            names.add(earlier)
            if not self._is_internal(earlier):
                break
            name = earlier
        return names

    def _reads_first(self, parameter: Parameter, name: str, parts: list[Any]) -> bool:
        if name in self._written:
            scatters = any(_is_a(getattr(part, "data", None), "Scatter") for part in parts)
            return scatters or parameter.use is not None
        earlier = self._in_place_sources(name) - {name}
        return parameter.use is not None and not all(map(self._is_internal, earlier))

    def _is_made_here(self, name: str, outputs: set[str]) -> bool:
        if name in outputs:
            return name not in self._written
        return any(name in self._concatenations_around(output) for output in outputs)

    def _concatenations_around(self, name: str) -> list[str]:
        """The parts of a concatenation are computed straight into it."""
        wholes: list[str] = []
        while _is_a(getattr(self._buffers.get(name), "layout", None), "NonOwningLayout"):
            name = self._code.memory_from.get(name, "")
            if name in wholes:
                break
            wholes.append(name)
        return wholes

    def _origins(self, parts: list[Any]) -> list[Origin]:
        if not parts:
            return []
        nodes = {node for part in parts for node in part.origins}
        own = [node for node in (parts[0].origin_node, *self._latest_first(parts[0])) if node]
        result = next((node for node in own if node not in self._foreign_nodes), None)
        origins = self.provenance.origins(result, nodes - self._foreign_nodes)
        copies = (Origin("aten::clone", o.place) for o in self.provenance.origins(None, own[:1]))
        return origins or list(copies)

    def _latest_first(self, buffer: Any) -> list[Any]:
        return sorted(buffer.origins, key=self.provenance.position, reverse=True)
