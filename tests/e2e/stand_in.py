"""Runs programs on the stand-in CUDA driver, and PyTorch on the GPU that is built on it."""

import functools

import pytest
from harness import BUILD, ROOT, Recording, run

FOLDER = BUILD / "tests/stand_in"
PROGRAM = FOLDER / "driver_program"
WORKLOADS = ROOT / "tests/gpu/workloads"
CUDA_TORCH = "pypi-2.11"
VIOLATION = 86

needs_stand_in = pytest.mark.skipif(not PROGRAM.exists(), reason="built without a CUDA toolkit")


def variables(switches="", fault=None):
    return {"LD_LIBRARY_PATH": FOLDER, "STAND_IN": switches, "STAND_IN_FAULT": fault}


@functools.cache
def fake_gpu(torch=CUDA_TORCH):
    """The variables that scripts/fake-gpu gives its command."""
    settings = {"NT_BUILD_DIR": BUILD, "RIG_TORCH": torch}
    entries = run(ROOT / "scripts/fake-gpu", "env", "--null", env=settings).stdout.split("\0")
    return {"PYTHONDONTWRITEBYTECODE": None} | dict(entry.split("=", 1) for entry in entries[:-1])


def record_late(numtrace, command, out, env):
    """With no variables of numtrace's but the two: cuInit loads the library."""
    done = run(
        *command, env={"CUDA_INJECTION64_PATH": numtrace.library, "NUMTRACE_OUT": out, **env}
    )
    numtrace("show", out)  # Waits for the collector.
    return Recording(out, done.stdout, done.stderr)
