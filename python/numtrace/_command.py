"""Finds and runs the numtrace command."""

import os
import subprocess
from importlib import metadata
from pathlib import Path

StrPath = str | os.PathLike[str]


class NumtraceError(Exception):
    """A trace cannot be read, or the command refused its arguments."""


def executable() -> Path:
    """The command that was installed with this package. One on PATH may be another version."""
    # `pip install --target` moves bin/ beside the package, and leaves the list of files wrong.
    candidates = [Path(__file__).parents[1] / "bin/numtrace"]
    for installed in metadata.distributions(name="numtrace"):
        files = installed.files or []
        candidates += [Path(str(file.locate())) for file in files if file.match("bin/numtrace")]
    for candidate in candidates:
        if candidate.is_file():
            return candidate.resolve()
    raise NumtraceError("the numtrace command is missing; install this package with pip")


def library() -> Path:
    """The library that belongs to that command. `pip install --target` drops lib/."""
    candidates = [executable().parents[1] / name / "libnumtrace.so" for name in ("lib", "libexec")]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise NumtraceError(f"{candidates[0]} is missing; install this package with pip")


def run(*arguments: StrPath) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [executable(), *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def failure_of(done: subprocess.CompletedProcess[str]) -> NumtraceError:
    lines = done.stderr.strip().splitlines() or [f"numtrace ended with status {done.returncode}"]
    return NumtraceError(lines[-1].removeprefix("numtrace: "))
