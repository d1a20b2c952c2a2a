"""Attaches to torch, and answers what the C++ half asks through call_hook."""

import functools
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

import _numtrace_native as native
import torch

from _numtrace import environment, frame_layout, modules, schemas, torch_layout
from _numtrace.boot import after_import, late
from _numtrace.memory import SelfCheckError

describe = schemas.describe
describe_new = schemas.Catalogue().describe_new
settings = environment.settings


def introduce() -> None:
    if late:
        native.declare_late_start("the library was loaded after torch had been imported")
    for key, value in environment.manifest():
        native.set_manifest(key, value)


def name_module(calls: list[torch.nn.Module]) -> tuple[str, str]:
    return modules.names.name_callee(calls), type(calls[0]).__name__


def begin_root_call(root: torch.nn.Module) -> bool:
    modules.mark_root_frame()
    modules.names.name_root(root)
    return modules.starts_step(root)


def _exposing(export: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(export)
    def exposing_export(*arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], torch.Tensor):
            native.expose(arguments[0]._cdata)
        return export(*arguments, **options)

    return exposing_export


def _watch_dlpack() -> None:
    """Unlike Tensor.numpy(), an export through DLPack leaves no mark on the storage."""
    for owner in (torch, torch._C, torch.utils.dlpack):
        for name in ("to_dlpack", "_to_dlpack", "_to_dlpack_versioned"):
            if name in vars(owner):
                setattr(owner, name, _exposing(getattr(owner, name)))


def _watch_inductor() -> None:
    def inductor() -> Any:
        return importlib.import_module("_numtrace.inductor")

    after_import("torch._inductor.codecache", lambda module: inductor().watch_code_cache(module))
    after_import(
        "torch._inductor.runtime.triton_heuristics", lambda module: inductor().watch_triton(module)
    )


def attach() -> None:
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    compiler = set_eval_frame(None)
    try:
        frame_layout.calibrate()
        torch_layout.calibrate()
    except SelfCheckError as error:
        python = sys.version.split()[0]
        native.give_up(
            f"the self-check failed for torch {torch.__version__} on Python {python}: {error}"
        )
    else:
        _watch_dlpack()
        _watch_inductor()
        native.start(sys.modules[__name__], set_eval_frame, os.path.dirname(torch.__file__) + "/")
    finally:
        set_eval_frame(compiler)
