"""Runs programs on the stand-in CUDA driver of tests/cuda/stand_in."""

import pytest
from harness import BUILD, Recording, run

FOLDER = BUILD / "tests/stand_in"
PROGRAM = FOLDER / "driver_program"
CPU_AS_GPU = BUILD / "lib/libnumtrace_cpu_as_gpu.so"
VIOLATION = 86

needs_stand_in = pytest.mark.skipif(not PROGRAM.exists(), reason="built without a CUDA toolkit")


def variables(switches="", fault=None):
    return {"LD_LIBRARY_PATH": FOLDER, "STAND_IN": switches, "STAND_IN_FAULT": fault}


def record_late(numtrace, command, out, library, env):
    """With no variables of numtrace's but the two: cuInit loads the library."""
    done = run(*command, env={"CUDA_INJECTION64_PATH": library, "NUMTRACE_OUT": out, **env})
    numtrace("show", out)  # Waits for the collector.
    return Recording(out, done.stdout, done.stderr)
