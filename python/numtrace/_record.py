"""Records a block of a running program, through the library that it loads on first use."""

import contextlib
import ctypes
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any, TypedDict

from numtrace._command import NumtraceError, StrPath, failure_of, library, run

_loading = threading.Lock()


class RecordOptions(TypedDict, total=False):
    """The flags of `numtrace record`. None stands for the default."""

    steps: str | int | None
    ranks: str | int | None
    rows: int | None
    samples: int | None
    snapshot: str | None
    max_snapshot_size: str | int | None
    max_size: str | int | None
    spool_folder: StrPath | None


def _load_library() -> None:
    # The library's constructor would otherwise begin to record the whole process.
    os.putenv("NUMTRACE_BLOCKS", str(os.getpid()))
    try:
        loaded = ctypes.PyDLL(str(library()))
    finally:
        os.unsetenv("NUMTRACE_BLOCKS")
    loaded.numtrace_start_python()


def _boot() -> Any:
    """The library's own Python, from inject/torch/python/_numtrace/boot.py."""
    with _loading:
        awaits_driver = "libnumtrace" in os.environ.get("CUDA_INJECTION64_PATH", "")
        if "_numtrace.boot" not in sys.modules and not awaits_driver:
            _load_library()
            if "_numtrace.boot" not in sys.modules:
                raise NumtraceError(f"{library()} cannot attach to this Python")
    boot = sys.modules.get("_numtrace.boot")
    if not getattr(boot, "records_only_blocks", False):
        raise NumtraceError(
            "this whole process is being recorded, so it cannot record blocks; run it without "
            "`numtrace record`, and without numtrace in LD_PRELOAD and CUDA_INJECTION64_PATH"
        )
    return boot


def _encoded(options: dict[str, Any]) -> list[tuple[str, bytes]]:
    encoded = []
    for name, value in options.items():
        if value is not None:
            text = os.path.abspath(value) if name in ("out", "spool_folder") else str(value)
            if "\0" in text:
                raise NumtraceError(f"{name}: the value holds a NUL character")
            encoded.append((name.replace("_", "-"), os.fsencode(text)))
    return encoded


def _callers_place() -> str:
    own = (os.path.dirname(__file__) + os.sep, contextlib.__file__)
    places = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))
    return next((f"{file}:{line}" for file, line in places if not file.startswith(own)), "")


def _end_block(exception: str) -> None:
    folder = sys.modules["_numtrace_native"].end_block(exception)
    if folder is None:
        raise NumtraceError("the recording could not be ended")
    if folder and (done := run("collect", "--", os.fsdecode(folder))).returncode != 0:
        raise failure_of(done)


@contextlib.contextmanager
def block(
    path: StrPath, options: RecordOptions, *, force: bool, is_alone: bool = False
) -> Iterator[None]:
    """With `is_alone`, the trace is whole without those of the job's other ranks."""
    if unknown := sorted(options.keys() - RecordOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    encoded = _encoded({**options, "out": path, "force": 1 if force else None})
    refusal = _boot().begin_block(encoded, os.fsencode(_callers_place()), is_alone)
    if refusal != b"":
        raise NumtraceError(os.fsdecode(refusal or "the recording could not begin"))
    try:
        yield
    except BaseException as error:
        try:
            _end_block(type(error).__name__)  # Not its message, which may hold secrets.
        except NumtraceError as failure:  # It must not take the place of the program's own error.
            print(f"numtrace: {failure}", file=sys.stderr)
        raise
    _end_block("")


def record(
    path: StrPath,
    *,
    force: bool = False,
    steps: str | int | None = None,
    ranks: str | int | None = None,
    rows: int | None = None,
    samples: int | None = None,
    snapshot: str | None = None,
    max_snapshot_size: str | int | None = None,
    max_size: str | int | None = None,
    spool_folder: StrPath | None = None,
) -> contextlib.AbstractContextManager[None]:
    """Records what all threads do during a `with` block. The trace is complete when that ends.

    The keywords are the flags of `numtrace record`.
    """
    options = RecordOptions(
        steps=steps,
        ranks=ranks,
        rows=rows,
        samples=samples,
        snapshot=snapshot,
        max_snapshot_size=max_snapshot_size,
        max_size=max_size,
        spool_folder=spool_folder,
    )
    return block(path, options, force=force)
