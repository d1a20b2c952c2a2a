"""Describes operators to torch/schema.cpp."""

import re
import sys
from functools import cache
from typing import Any, NamedTuple

import torch

from _numtrace import operator_facts as facts
from _numtrace.torch_layout import scalar_types

_COLLECTIVE_NAMESPACES = ("c10d", "_c10d_functional")
_GROUP_ARGUMENTS = ("process_group", "group_name")
_LAYOUTS = (
    "strided",
    "sparse_coo",
    "sparse_csr",
    "mkldnn",
    "sparse_csc",
    "sparse_bsr",
    "sparse_bsc",
    "jagged",
)
_MEMORY_FORMATS = ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")


class Argument(NamedTuple):
    name: str
    is_tensor: bool
    use: str | None = "plain"  # A numtrace::Use; None if it is not read.
    read_gate: int = -1  # It is not read if the argument at this index is zero or false.
    writes: bool = False
    write_gate: int = -1
    value_names: tuple[str, ...] = ()  # Of an enumeration.
    reach: str = "whole"  # A numtrace::Reach.


class Description(NamedTuple):
    """Arguments are named by their index, which is -1 where there is none."""

    name: str
    overload: str
    treatment: str  # A numtrace::torch::Treatment.
    composite_on_host: bool  # It only calls other operators.
    composite_on_cuda: bool
    autocast_on_host: bool  # Autocast casts its arguments.
    autocast_on_cuda: bool
    random: bool
    random_gates: list[int]  # It draws nothing if one of these arguments is zero or false.
    custom: bool  # It computes something, and is not one of PyTorch's own.
    hidden_writes: bool  # It may write tensors without saying so.
    group: int  # The argument that is a collective's process group.
    # If it picks the largest of its first argument: the arguments `dim`, `k` and `largest`.
    choice_dimension: int
    choice_count: int
    choice_gate: int
    non_blocking: int  # The argument that lets a copy end before its data has arrived.
    arguments: list[Argument]
    uninitialised_results: list[str]  # For each result, why it cannot be read.


@cache
def _dtype_names() -> tuple[str, ...]:
    return tuple(scalar_type.name for scalar_type in scalar_types())


def _is_tensor(argument: Any) -> bool:
    return "Tensor" in str(argument.type)


def _is_written(argument: Any) -> bool:
    return argument.alias_info is not None and bool(argument.alias_info.is_write)


def _scalar_argument(argument: Any) -> Argument:
    kind = str(argument.real_type)
    if argument.name in _GROUP_ARGUMENTS or re.search("Generator|Stream|Storage|__torch__", kind):
        return Argument(argument.name, False, use=None)
    enumerations = {
        "ScalarType": _dtype_names(),
        "Layout": _LAYOUTS,
        "MemoryFormat": _MEMORY_FORMATS,
    }
    names = next((names for word, names in enumerations.items() if word in kind), ())
    return Argument(argument.name, False, value_names=names)


class _Operator:
    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.namespace, _, self.name = schema.name.partition("::")
        self.argument_names = [argument.name for argument in schema.arguments]
        self.qualified = f"{schema.name}.{schema.overload_name}".removesuffix(".")
        self.tags = torch._C._get_operation_overload(schema.name, schema.overload_name)[2]
        self.has_results = any(map(_is_tensor, schema.returns)) or any(
            map(_is_written, schema.arguments)
        )
        # Whatever computes with a process group is a collective, such as those of symm_mem.
        computes = self.has_results and schema.name not in facts.VIEWS_OF_PEERS
        is_collective = computes or self.namespace in _COLLECTIVE_NAMESPACES
        self.group = self.index_of(*_GROUP_ARGUMENTS) if is_collective else -1

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return self.namespace in ("aten", "fsdp") and pattern.fullmatch(self.name) is not None

    def index_of(self, *names: str) -> int:
        return next((i for i, name in enumerate(self.argument_names) if name in names), -1)

    def has_kernel(self, key: str) -> bool:
        return bool(torch._C._dispatch_has_kernel_for_dispatch_key(self.qualified, key))

    def is_composite(self, device: str) -> bool:
        is_implicit = self.has_kernel("CompositeImplicitAutograd") and not self.has_kernel(device)
        return is_implicit and not self.matches(facts.EXPORTS)

    def is_view(self) -> bool:
        aliases = any(r.alias_info is not None and not _is_written(r) for r in self.schema.returns)
        return (
            (aliases and not any(map(_is_written, self.schema.arguments)))
            or torch.Tag.inplace_view in self.tags
            or self.matches(facts.COMPUTES_NOTHING)
            or self.schema.name in facts.VIEWS_OF_PEERS
            or (
                self.namespace == "aten"
                and not self.has_results
                and not self.matches(facts.INSPECTS_VALUES)
            )
            or (self.namespace in _COLLECTIVE_NAMESPACES and self.group < 0)
            or self.schema.name
            in (
                "inductor::_reinterpret_tensor",
                "inductor::_alloc_from_pool",
                "inductor::resize_storage_bytes_",
            )
        )

    def treatment(self) -> str:
        if (
            self.namespace in ("profiler", "_c10d_functional_autograd")
            or self.name == "accumulate_grad_"
        ):
            return "ignore"
        if self.group >= 0:
            return "message" if re.search("send|recv|p2p", self.name) else "collective"
        if self.matches(facts.ALLOCATES):
            return "allocate"
        if self.matches(facts.IMPORTS):
            return "import"
        if self.matches(facts.EXPORTS):
            return "export"
        return "view" if self.is_view() else "record"

    def is_random(self) -> bool:
        seeded = (
            torch.Tag.nondeterministic_seeded in self.tags or "generator" in self.argument_names
        )
        return seeded and not self.matches(facts.NEVER_RANDOM)

    def collective_argument(self, argument: Any) -> Argument:
        name = argument.name
        if "barrier" in self.name:
            return Argument(name, True, use=None)
        if name.startswith("out") or "recv" in self.name:
            return Argument(name, True, use=None, writes=True)
        writes = _is_written(argument) or (name == "tensors" and self.name != "send")
        return Argument(name, True, use="if_filled", writes=writes)

    def tensor_argument(self, argument: Any) -> Argument:
        name, writes = argument.name, _is_written(argument)
        if argument.is_out or (name == "self" and self.matches(facts.OVERWRITES_SELF)):
            return Argument(name, True, use=None, writes=True)
        if name == "self" and self.matches(facts.IGNORES_SELF):
            return Argument(name, True, use=None)
        if name == "noise" and self.matches(facts.DRAWS_NOISE_IN_TRAINING):
            training = self.index_of("training")
            use = None if writes else "plain"
            return Argument(name, True, use, read_gate=training, writes=writes, write_gate=training)
        if name.startswith("running_") and self.matches(facts.UPDATES_RUNNING_STATISTICS):
            return Argument(name, True, writes=True, write_gate=self.index_of("training"))
        if name == "self" and self.namespace == "aten" and "alpha" in self.argument_names:
            return Argument(name, True, read_gate=self.index_of("beta"), writes=writes)
        if self.index_of(name) == 0 and self.matches(facts.LOOKS_UP):
            return Argument(name, True)
        if self.matches(facts.EXPORTS):
            return Argument(name, True, use="if_filled")
        if self.matches(facts.MOVES_ELEMENTS):
            return Argument(name, True, use="copied", writes=writes)
        # A mutated argument other than `self` is often a destination.
        may_be_destination = self.namespace != "aten" or (writes and name != "self")
        return Argument(
            name, True, use="if_filled" if may_be_destination else "plain", writes=writes
        )

    def reach(self, argument: Any) -> str:
        if self.namespace not in facts.OWN_NAMESPACES:
            return "whole" if argument.is_out else "unknown"
        is_first = self.index_of(argument.name) == 0
        if is_first and (self.matches(facts.LOOKS_UP) or self.matches(facts.EXPORTS)):
            return "part"
        if self.matches(facts.SCATTERS):
            # A source may be larger than the index that selects from it.
            return (
                "part"
                if (is_first and _is_written(argument)) or argument.name == "src"
                else "whole"
            )
        return "whole"

    def argument(self, argument: Any) -> Argument:
        if not _is_tensor(argument):
            return _scalar_argument(argument)
        if self.group >= 0:
            return self.collective_argument(argument)
        return self.tensor_argument(argument)._replace(reach=self.reach(argument))

    def uninitialised_results(self) -> list[str]:
        reasons: dict[int | str, str] = {}
        for pattern, results in facts.UNINITIALISED_RESULTS:
            if self.matches(pattern):
                reasons |= results
        return [
            reasons.get(i) or reasons.get(r.name, "") for i, r in enumerate(self.schema.returns)
        ]

    def describe(self) -> Description:
        treatment, chooses = self.treatment(), self.matches(facts.PICKS_LARGEST)
        return Description(
            name=self.schema.name,
            overload=self.schema.overload_name,
            treatment=treatment,
            composite_on_host=self.is_composite("CPU"),
            composite_on_cuda=self.is_composite("CUDA"),
            autocast_on_host=self.has_kernel("AutocastCPU"),
            autocast_on_cuda=self.has_kernel("AutocastCUDA"),
            random=self.is_random(),
            random_gates=[i for i, n in enumerate(self.argument_names) if n in facts.RANDOM_GATES],
            custom=treatment == "record" and self.namespace not in facts.OWN_NAMESPACES,
            hidden_writes=treatment == "record"
            and self.namespace != "aten"
            and not self.has_results,
            group=self.group,
            choice_dimension=self.index_of("dim") if chooses else -1,
            choice_count=self.index_of("k") if chooses else -1,
            choice_gate=self.index_of("largest") if chooses else -1,
            non_blocking=self.index_of("non_blocking"),
            arguments=[self.argument(argument) for argument in self.schema.arguments],
            uninitialised_results=self.uninitialised_results(),
        )


def describe(name: str, overload: str) -> Description:
    return _Operator(torch._C._dispatch_find_schema_or_throw(name, overload).schema()).describe()


class Catalogue:
    """Describes operators ahead of time, for the threads that may not take the GIL."""

    def __init__(self) -> None:
        self._described: set[str] = set()
        self._module_count = 0

    def describe_new(self, force: bool) -> list[Description]:
        # Operators are nearly always registered by imports.
        if len(sys.modules) == self._module_count and not force:
            return []
        self._module_count = len(sys.modules)
        new = set(torch._C._dispatch_get_all_op_names()) - self._described
        self._described |= new
        descriptions = []
        for qualified in new:
            name, _, overload = qualified.partition(".")
            try:
                descriptions.append(describe(name, overload))
            except RuntimeError:
                self._described.remove(qualified)  # It has a kernel, but no schema yet.
        return descriptions
