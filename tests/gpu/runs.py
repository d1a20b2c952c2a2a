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
HARMLESS = ("identical", "rounding")


class Failed(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise Failed(complaint)


def run(*command, env=None, statuses=(0,)):
    """Standard error also goes to the step's log, as it comes."""
    words = [str(word) for word in command]
    print("$", *words, file=sys.stderr, flush=True)
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    stderr = ""
    with (
        subprocess.Popen(words, env=variables, text=True, **pipes) as process,
        ThreadPoolExecutor(1) as reader,
    ):
        stdout = reader.submit(process.stdout.read)
        for line in process.stderr:
            print(line, end="", file=sys.stderr, flush=True)
            stderr += line
    require(
        process.returncode in statuses, f"{Path(words[0]).name} exited with {process.returncode}"
    )
    require("Traceback" not in stderr, f"{Path(words[0]).name} printed a traceback")
    return subprocess.CompletedProcess(words, process.returncode, stdout.result(), stderr)


def together(function, *arguments):
    with ThreadPoolExecutor(min(len(arguments), os.cpu_count())) as pool:
        return list(pool.map(function, arguments))


def ask_torch(expression):
    return json.loads(
        run(sys.executable, "-c", f"import json, torch; print(json.dumps({expression}))").stdout
    )


def workload(name, options="", ranks=0):
    """The command of a program in workloads/, under torchrun if it has ranks."""
    command = [HERE / f"workloads/{name}.py", *options.split()]
    if not ranks:
        return [sys.executable, *command]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    return [*torchrun, "--master-addr=127.0.0.1", f"--master-port={port}", *command]


@dataclass
class Trace:
    path: Path
    printed: str


@dataclass
class Bench:
    """One step's view of the machine. It works in the current folder."""

    prefix: Path
    is_rehearsal: bool

    @property
    def injection(self):
        return {"CUDA_INJECTION64_PATH": self.prefix / "lib/libnumtrace.so"}

    def numtrace(self, *arguments, **options):
        return run(self.prefix / "bin/numtrace", *arguments, **options).stdout

    def record_command(self, name, command, *flags, env=None):
        """With `numtrace record`."""
        path = Path(f"{name}.h5")
        return Trace(path, self.numtrace("record", "-o", path, *flags, "--", *command, env=env))

    def record(self, name, *variants, ranks=0, env=None):
        """A trace for each string of options, made at the same time and by the bare variable."""

        def record_one(options):
            path = Path("-".join([name, *options.split()]) + ".h5")
            variables = self.injection | {"NUMTRACE_OUT": path.resolve()} | (env or {})
            return Trace(path, run(*workload(name, options, ranks), env=variables).stdout)

        return together(record_one, *variants)

    def show(self, trace, selector):
        return self.numtrace("show", trace.path, "--select", selector, "--limit", "0")

    def require_operator(self, trace, name):
        listing = self.show(trace, f"op={name}")
        require(
            re.search(r"^ +(input|output) ", listing, re.MULTILINE), f"{trace.path} has no {name}"
        )
        return listing

    def kernels_launched(self, trace):
        return len(re.findall(r"^ +launch .* grid [1-9]", self.show(trace, "op=*"), re.MULTILINE))

    def diff(self, a, b, *verdicts):
        name = f"{a.path.stem}-vs-{b.path.stem}"
        text = self.numtrace("diff", a.path, b.path, "--json", f"{name}.json", statuses=(0, 1, 2))
        Path(f"{name}.txt").write_text(text)
        require(text, f"diff could not read {name}")
        report = json.loads(Path(f"{name}.json").read_text())
        require(report["verdict"] in verdicts, f"{name}: {report['verdict']}, {report['summary']}")
        return report

    def agree(self, a, b):
        return self.diff(a, b, *HARMLESS)["verdict"]

    def blame(self, a, b, operator, **expected):
        finding = self.diff(a, b, "diverged")["findings"][0]
        named = any(name.startswith(operator) for name in finding["ops"])
        require(named, f"blamed {finding['ops']}, not {operator}")
        for field, value in expected.items():
            require(finding.get(field) == value, f"{field} is {finding.get(field)}, not {value}")
