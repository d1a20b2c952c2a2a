"""How the steps of gpu-check start programs, and what they ask of the results."""

import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Failed(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise Failed(complaint)


def run(*command, env=None, statuses=(0,)):
    """Returns the standard output. Standard error goes to the step's log."""
    words = [str(word) for word in command]
    print("$", *words, file=sys.stderr, flush=True)
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(words, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    require(done.returncode in statuses, f"{Path(words[0]).name} exited with {done.returncode}")
    return done.stdout


def together(function, *arguments):
    with ThreadPoolExecutor(min(len(arguments), os.cpu_count())) as pool:
        return list(pool.map(function, arguments))


@dataclass
class Trace:
    path: Path
    printed: str


@dataclass
class Bench:
    """One step's view of the machine. It works in the current folder."""

    prefix: Path
    device: str

    @property
    def on_gpu(self):
        return self.device == "cuda"

    def numtrace(self, *arguments, **options):
        return run(self.prefix / "bin/numtrace", *arguments, **options)

    def workload(self, *words, ranks=0):
        command = [HERE / "workloads.py", self.device, *words]
        if not ranks:
            return [sys.executable, *command]
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        return [*torchrun, "--master-addr=127.0.0.1", f"--master-port={port}", *command]

    def record_command(self, name, command, *flags, env=None):
        path = Path(f"{name}.h5")
        return Trace(path, self.numtrace("record", "-o", path, *flags, "--", *command, env=env))

    def record(self, name, *variants):
        """One trace for each variant of a workload, recorded at the same time."""
        return together(lambda v: self.record_command(v, self.workload(name, v)), *variants)

    def kernels_launched(self, trace):
        listing = self.numtrace("show", trace.path, "--select", "op=*", "--limit", "0")
        return len(re.findall(r"^ +launch .* grid [1-9]", listing, re.MULTILINE))

    def diff(self, a, b, *verdicts):
        name = f"{a.path.stem}-vs-{b.path.stem}"
        text = self.numtrace("diff", a.path, b.path, "--json", f"{name}.json", statuses=(0, 1, 2))
        Path(f"{name}.txt").write_text(text)
        require(text, f"diff could not read {name}")
        report = json.loads(Path(f"{name}.json").read_text())
        require(report["verdict"] in verdicts, f"{name}: {report['verdict']}, {report['summary']}")
        return report

    def blame(self, a, b, operator, **expected):
        finding = self.diff(a, b, "diverged")["findings"][0]
        named = any(name.startswith(operator) for name in finding["ops"])
        require(named, f"blamed {finding['ops']}, not {operator}")
        for field, value in expected.items():
            require(finding.get(field) == value, f"{field} is {finding.get(field)}, not {value}")
