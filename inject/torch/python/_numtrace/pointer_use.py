"""Follows the pointers of a Triton kernel through its source, to the loads and stores they reach.

Names say nothing about templates or a user's kernels. The graph is gone when a kernel comes from
a cache, and it lists buffers as written that a kernel leaves untouched.
"""

import ast
import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

_LOADS = re.compile(r"load|load_tensor_descriptor|_experimental_descriptor_load|gather|atomic_.*")
_STORES = re.compile(
    r"store|store_tensor_descriptor|_experimental_descriptor_store|scatter|atomic_.*"
)
_OPAQUE = re.compile(r"inline_asm_elementwise|extern_elementwise")
_LANGUAGE = ("tl", "triton")
_DESCRIPTIONS = ("dtype", "type", "shape", "block_shape")


@dataclass
class PointerUse:
    loaded: set[str] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)
    stores_elsewhere: bool = False  # Through an address that is not among its pointers.


@dataclass
class _Variables:
    pointers: dict[str, frozenset[str]]  # The parameters that each may point into.
    constants: dict[str, Any]

    def copy(self) -> "_Variables":
        return _Variables(dict(self.pointers), dict(self.constants))

    def merge(self, other: "_Variables") -> None:
        for name, targets in other.pointers.items():
            self.pointers[name] = targets | self.pointers.get(name, frozenset())
        self.constants = {
            n: v for n, v in self.constants.items() if other.constants.get(n, self) == v
        }

    def constant(self, node: ast.expr) -> list[Any]:
        """Its value in a list, which is empty unless Triton knows the value when compiling."""
        if any(isinstance(part, (ast.Call, ast.BinOp)) for part in ast.walk(node)):
            return []
        try:
            code = compile(ast.Expression(node), "<kernel>", "eval")
            return [eval(code, {"__builtins__": {}}, self.constants)]
        except Exception:
            return []

    def assign(self, name: str, targets: frozenset[str], constant: list[Any]) -> None:
        self.pointers[name] = targets
        self.constants.pop(name, None)
        self.constants.update((name, value) for value in constant)


def _root(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


class _Walk:
    """Runs one call of a function on sets of parameters in place of values."""

    def __init__(self, functions: Mapping[str, ast.FunctionDef], use: PointerUse) -> None:
        self._functions = functions
        self._use = use
        self.returned: frozenset[str] = frozenset()

    def block(self, statements: list[ast.stmt], variables: _Variables) -> bool:
        """False if it always returns."""
        return all(self._statement(statement, variables) for statement in statements)

    def _statement(self, node: ast.stmt, variables: _Variables) -> bool:
        if isinstance(node, ast.Return):
            self.returned |= self._value(node, variables)
            return False
        if isinstance(node, ast.If):
            return self._branch(node, variables)
        if isinstance(node, ast.With):
            return self.block(node.body, variables)
        if isinstance(node, (ast.For, ast.While)):
            self._loop(node, variables)
        elif isinstance(node, ast.AugAssign):
            self._assign(node.target, ast.BinOp(node.target, node.op, node.value), variables)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self._assign(node.target, node.value, variables)
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                self._assign(target, node.value, variables)
        else:
            self._value(node, variables)
        return True

    def _branch(self, node: ast.If, variables: _Variables) -> bool:
        for decided in variables.constant(node.test):
            return self.block(node.body if decided else node.orelse, variables)
        self._value(node.test, variables)
        otherwise = variables.copy()
        goes_on = [self.block(node.body, variables), self.block(node.orelse, otherwise)]
        variables.merge(otherwise)
        return any(goes_on)

    def _loop(self, node: ast.For | ast.While, variables: _Variables) -> None:
        before = None
        while variables != before:
            before = variables.copy()
            if isinstance(node, ast.For):
                self._assign(node.target, node.iter, variables, may_be_constant=False)
            else:
                self._value(node.test, variables)
            self.block(node.body, variables)
            variables.merge(before)

    def _assign(
        self, target: ast.expr, value: ast.expr, variables: _Variables, may_be_constant: bool = True
    ) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and may_be_constant:
            pairs = [
                (t, self._value(v, variables))
                for t, v in zip(target.elts, value.elts, strict=False)
            ]
        else:
            pairs = [(target, self._value(value, variables))]
        constant = (
            variables.constant(value) if may_be_constant and isinstance(target, ast.Name) else []
        )
        for part, targets in pairs:
            for name in ast.walk(part):
                if isinstance(name, ast.Name):
                    variables.assign(name.id, targets, constant)

    def _union(self, nodes: Iterable[ast.AST], variables: _Variables) -> frozenset[str]:
        return frozenset().union(*(self._value(node, variables) for node in nodes))

    def _value(self, node: ast.AST, variables: _Variables) -> frozenset[str]:
        if isinstance(node, ast.Name):
            return variables.pointers.get(node.id, frozenset())
        if isinstance(node, ast.Call):
            return self._call(node, variables)
        if isinstance(node, ast.IfExp):
            for decided in variables.constant(node.test):
                return self._value(node.body if decided else node.orelse, variables)
        targets = self._union(ast.iter_child_nodes(node), variables)
        describes = isinstance(node, ast.Attribute) and node.attr in _DESCRIPTIONS
        return frozenset() if describes or isinstance(node, ast.Compare) else targets

    def _call(self, node: ast.Call, variables: _Variables) -> frozenset[str]:
        callee = node.func
        name = callee.attr if isinstance(callee, ast.Attribute) else _root(callee) or ""
        if name in self._functions and _root(callee) in (name, "triton_helpers"):
            return self._inline(self._functions[name], node, variables)
        receiver = self._value(callee, variables)
        arguments = [*node.args, *sorted(node.keywords, key=lambda k: k.arg != "pointer")]
        values = [self._value(argument, variables) for argument in arguments]
        address = receiver or next(iter(values), frozenset())
        loads, stores = _LOADS.fullmatch(name), _STORES.fullmatch(name)
        if loads:
            self._use.loaded |= address
        if stores:
            self._use.stored |= address
            self._use.stores_elsewhere |= not address
        if loads or stores:
            return frozenset()
        given = receiver.union(*values)
        if _OPAQUE.fullmatch(name) or not (receiver or _root(callee) in _LANGUAGE):
            self._use.loaded |= given
            self._use.stored |= given
        return given

    def _inline(
        self, function: ast.FunctionDef, call: ast.Call, caller: _Variables
    ) -> frozenset[str]:
        names = [parameter.arg for parameter in function.args.args]
        given = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
        given.update(zip(names, call.args, strict=False))
        given.update((k.arg, k.value) for k in call.keywords if k.arg)
        variables = _Variables({}, {})
        for name, value in given.items():
            variables.assign(name, self._value(value, caller), caller.constant(value))
        # Without itself among the functions, a recursive call counts as unknown code.
        walk = _Walk({n: f for n, f in self._functions.items() if f is not function}, self._use)
        walk.block(function.body, variables)
        return walk.returned


@functools.lru_cache(maxsize=16)
def _functions(source: str) -> dict[str, ast.FunctionDef]:
    return {f.name: f for f in ast.parse(source).body if isinstance(f, ast.FunctionDef)}


def follow(
    kernel: str, helpers: list[str], pointers: Iterable[str], constants: Mapping[str, Any]
) -> PointerUse:
    """`kernel` is the source of one function, and `helpers` those of the modules it may call.

    A pointer that is handed to any other function counts as both loaded and stored.
    """
    use = PointerUse()
    [function] = _functions(kernel).values()
    # A store to an optional tensor that was left out is no store to some other place.
    absent = [name for name, value in constants.items() if value is None]
    variables = _Variables({n: frozenset([n]) for n in (*pointers, *absent)}, dict(constants))
    functions = {name: f for module in helpers for name, f in _functions(module).items()}
    _Walk(functions, use).block(function.body, variables)
    return use
