"""Reads the Python code that Inductor generates to call its kernels."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_ALIASING = re.compile(r"reinterpret_tensor|alloc_from_pool")
_BOOKKEEPING = re.compile(r"empty_strided.*|assert_.*|get_raw_stream|.*\.(clear|set_device)")


@dataclass
class Statement:
    """A call of a kernel or an operator."""

    line: int
    callee: str
    arguments: list[str | None]  # The variable behind each positional argument.
    result: str | None  # The variable that is assigned, or given as `out`.


@dataclass
class WrapperCode:
    cpp_sources: dict[str, str] = field(default_factory=dict)
    triton_sources: dict[str, str] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    memory_from: dict[str, str] = field(default_factory=dict)  # Whose memory a buffer takes over.
    allocated: set[str] = field(default_factory=set)

    def calls(self) -> list[tuple[str, list[str | None], str | None]]:
        """Equal for code that runs the same kernels on the same buffers."""
        return [(s.callee, s.arguments, s.result) for s in self.statements]

    def allocation_of(self, name: str | None) -> str | None:
        """The buffer that the code allocated and in whose memory this one lies, if there is one."""
        for _ in self.memory_from:  # Names are used again, so the chain may be a loop.
            if name not in self.memory_from:
                break
            name = self.memory_from[name]
        return name if name in self.allocated else None


def _variable(node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and _ALIASING.fullmatch(ast.unparse(node.func)):
        return _variable(node.args[0])
    return node.id if isinstance(node, ast.Name) else None


def _simple_statements(node: ast.AST) -> Iterator[tuple[str | None, ast.expr]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign):
            yield _variable(child.targets[0]), child.value
        elif isinstance(child, ast.Expr):
            yield None, child.value
        elif isinstance(child, ast.stmt):
            yield from _simple_statements(child)


def parse(source: str) -> WrapperCode:
    code = WrapperCode()
    for target, value in _simple_statements(ast.parse(source)):
        if target and (earlier := _variable(value)):
            code.memory_from[target] = earlier
        elif isinstance(value, ast.Call):
            _add_call(code, target, value)
    return code


def _add_call(code: WrapperCode, target: str | None, call: ast.Call) -> None:
    callee = ast.unparse(call.func)
    if callee == "async_compile.triton" and target:
        code.triton_sources[target] = ast.literal_eval(call.args[1])
    elif callee == "async_compile.cpp_pybinding" and target:
        code.cpp_sources[target] = ast.literal_eval(call.args[1])
    elif callee.startswith("empty_strided") and target:
        code.allocated.add(target)
    elif not _BOOKKEEPING.fullmatch(callee):
        out = next((_variable(k.value) for k in call.keywords if k.arg == "out"), None)
        arguments = [_variable(argument) for argument in call.args]
        code.statements.append(
            Statement(call.lineno, callee.removesuffix(".run"), arguments, out or target)
        )
