"""Follows each compilation, so that generated code finds its source graph and its notes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import _numtrace_native as native
import torch

from _numtrace import relowering, source_graph
from _numtrace.source_graph import SourceGraph


def _compiling(source: SourceGraph, compiler: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(compiler)
    def compile_source(*arguments: Any, **options: Any) -> Any:
        compile_graph = functools.partial(compiler, *arguments, **options)
        token = source_graph.current.set(source)
        try:
            compiled = compile_graph()
            cached, source.code_without_notes = source.code_without_notes, []
            if cached:
                relowering.restore_notes(cached, compile_graph)
            return compiled
        finally:
            source_graph.current.reset(token)

    return compile_source


def watch_compiler(module: Any) -> None:
    original = module.compile_fx
    signature = inspect.signature(original)

    @functools.wraps(original)
    def compile_fx(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        graph = getattr(call.args[0], "graph", None)
        # It calls itself, once it has applied its options.
        is_outermost = source_graph.current.get() is None and isinstance(graph, torch.fx.Graph)
        source = native.call_hidden(SourceGraph, graph) if is_outermost else None
        if source is None:
            return original(*arguments, **options)
        # The inner compiler is kept for the backward graph, which is compiled later.
        inner = call.arguments.get("inner_compile", signature.parameters["inner_compile"].default)
        call.arguments["inner_compile"] = _compiling(source, inner)
        return _compiling(source, original)(*call.args, **call.kwargs)

    module.compile_fx = compile_fx
