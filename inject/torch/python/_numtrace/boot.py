"""Waits for torch to be imported. Every Python process runs this, so it imports almost nothing."""

from __future__ import annotations

import sys

import _numtrace_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any

_ModuleSpec: Any = type(sys.__spec__)
_sources: dict[str, str] = {}
_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
records_only_blocks = False  # The Python package asks.


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    _waiting.setdefault(name, []).append(action)
    _run_actions_if_imported(name)


def _run_actions_if_imported(name: str) -> None:
    module = sys.modules.get(name)
    if module is not None and not getattr(module.__spec__, "_initializing", False):
        native.call_hidden(_run_actions, module)


def _run_actions(module: ModuleType) -> None:
    for action in _waiting.pop(module.__name__, ()):
        try:
            action(module)
        except Exception as error:
            from _numtrace.failure import give_up

            give_up(f"cannot trace {module.__name__}: {error!r}")


class _Importer:
    """Serves this package from the library, and notices the imports that are waited for."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if name in _sources:
            return _ModuleSpec(name, self, is_package=name == "_numtrace")
        # Its import may have been under way when the library was loaded.
        if "torch" in _waiting:
            _run_actions_if_imported("torch")
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._watch(spec.loader)
                return spec
        return None

    @staticmethod
    def _watch(loader: Any) -> None:
        if loader is None:
            return
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module  # The module keeps its loader, which must stay picklable.
            execute(module)
            native.call_hidden(_run_actions, module)

        loader.exec_module = exec_module

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = f"<numtrace>/{module.__name__.rpartition('.')[2]}.py"
        exec(compile(_sources[module.__name__], file, "exec", dont_inherit=True), vars(module))


def begin_block(options: list[tuple[str, bytes]], place: bytes, is_alone: bool) -> bytes | None:
    """For the Python package. See _numtrace_native.begin_block."""
    from _numtrace import failure

    refusal = native.begin_block(options, place, is_alone)
    if refusal != b"":
        return refusal
    if failure.first_reason:
        native.abandon_recording(failure.first_reason)
    elif hooks := sys.modules.get("_numtrace.hooks"):
        native.call_hidden(hooks.begin_block)
    return refusal


def main(sources: list[tuple[str, str]], for_blocks: int) -> None:
    global records_only_blocks
    records_only_blocks = bool(for_blocks)
    is_late = "torch" in sys.modules and not for_blocks

    def attach(torch: ModuleType) -> None:
        from _numtrace import hooks

        hooks.attach(after_import, is_late, records_only_blocks)

    for name, text in sources:
        _sources["_numtrace" if name == "__init__" else f"_numtrace.{name}"] = text
    sys.meta_path.insert(0, _Importer())
    after_import("torch", attach)
