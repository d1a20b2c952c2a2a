"""Runs the built numtrace and real PyTorch as a user would."""

import functools
import json
import os
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/e2e/programs"
BUILD = Path(os.environ.get("NT_BUILD_DIR", ROOT / "build")).resolve()
DEFAULT_TORCH = os.environ.get("NT_TORCH", "2.7")
TIMEOUT = 900  # Seconds; only so that a hang ends.


def environment(extra=None):
    """Ours, less whatever would record or steer a run, plus `extra`; None there unsets."""
    steering = ("NUMTRACE_", "LD_PRELOAD", "CUDA_INJECTION", "NVTX_INJECTION", "SLURM_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    env |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", **(extra or {})}
    return {name: str(value) for name, value in env.items() if value is not None}


def activation(command):
    """conda-forge's Inductor 2.6 and 2.7 fail unless their environment is named."""
    pythons = [Path(word) for word in map(str, command) if word.endswith("/bin/python")]
    return {"CONDA_PREFIX": pythons[0].parents[1]} if pythons else {}


def run(*command, env=None, cwd=None, status=0, **options):
    """Runs a command to its end and asserts its exit status, unless `status` is None."""
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(activation(command) | (env or {})),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def start(*command, env=None, **options):
    """Starts a command whose output can be read while it runs."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = [str(word) for word in command]
    return subprocess.Popen(words, env=environment(env), text=True, **pipes | options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Torch:
    """A Python environment with torch. Its methods return commands, for `run` and `record`."""

    prefix: Path

    def python(self, program, *arguments):
        """`program` is a path, an option such as -c, or a name in tests/e2e/programs."""
        return [self.prefix / "bin/python", find_program(program), *arguments]

    def torchrun(self, program, *arguments, ranks=2, options=(), port=None):
        launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *options]
        rendezvous = ["--master-addr=127.0.0.1", f"--master-port={port or free_port()}"]
        return self.python(*launcher, *rendezvous, find_program(program), *arguments)


def find_program(program):
    return program if str(program).startswith("-") else PROGRAMS / program


@functools.cache
def torch_environment(version=DEFAULT_TORCH):
    return Torch(Path(run(ROOT / "scripts/torch-env", version).stdout.strip()))


@dataclass(frozen=True)
class Recording:
    """Usable wherever a path is."""

    path: Path
    stdout: str
    stderr: str

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__


@dataclass(frozen=True)
class Diff:
    status: int
    text: str
    report: dict

    @property
    def verdict(self):
        return self.report["verdict"]

    @property
    def findings(self):
        return self.report["findings"]


class Numtrace:
    """Calling it runs a verb. Keyword arguments are those of `run`."""

    def __init__(self, prefix, new_folder):
        self.binary = prefix / "bin/numtrace"
        self.library = prefix / "lib/libnumtrace.so"
        self._new_folder = new_folder

    def __call__(self, *arguments, **options):
        return run(self.binary, *arguments, **options)

    def record(self, command, *flags, out=None, **options):
        out = out or self._new_folder() / "run.h5"
        done = self("record", "-o", out, *flags, "--", *command, **options)
        return Recording(Path(out), done.stdout, done.stderr)

    def diff(self, a, b, *flags, **options):
        report = self._new_folder() / "report.json"
        done = self("diff", a, b, "--json", report, *flags, status=None, **options)
        assert report.exists(), done.stderr
        return Diff(done.returncode, done.stdout, json.loads(report.read_text()))
