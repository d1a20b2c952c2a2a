"""Prints what recording costs the traced process, as ratios to an untraced one.

The variants of a workload run as separate processes that take turns, one round each, so that
whatever else the machine is doing falls on all alike. A ratio is the median over the rounds.
Usage: overhead.py NUMTRACE PYTHON [--rounds N] [--only decode|train] [--no-debug-mode]
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median, quantiles

WORKER = str(Path(__file__).with_name("workloads.py"))
WARM_UP_ROUNDS = 2
DEBUG_MODE_ROUNDS = 5  # It is too slow for more.


class Worker:
    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "TRANSFORMERS_VERBOSITY": "error"},
        )
        self.seconds: list[float] = []
        self.resident: list[float] = []

    def run_round(self) -> None:
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        seconds, resident = self._process.stdout.readline().split()
        self.seconds.append(float(seconds))
        self.resident.append(float(resident))

    def finish(self) -> None:
        self._process.communicate()
        del self.seconds[:WARM_UP_ROUNDS], self.resident[:WARM_UP_ROUNDS]


def variants(workload: str, options: argparse.Namespace, folder: str) -> dict[str, list[str]]:
    plain = [options.python, WORKER, workload]

    def recorded(name: str, *flags: str) -> list[str]:
        return [options.numtrace, "record", "-o", f"{folder}/{name}.h5", *flags, "--", *plain]

    commands = {
        "untraced": plain,
        "recorded": recorded("all"),
        "outside --steps": recorded("first", "--steps", "0"),
    }
    if options.debug_mode:
        commands["DebugMode"] = [*plain, "--debug-mode"]
    return commands


def describe(worker: Worker, untraced: Worker) -> str:
    low, middle, high = quantiles(
        a / b for a, b in zip(worker.seconds, untraced.seconds, strict=False)
    )
    added = [(a - b) / 1e6 for a, b in zip(worker.resident, untraced.resident, strict=False)]
    halfway = added[len(added) // 2]
    return f"{middle:.2f} ({low:.2f} to {high:.2f}) | {halfway:.0f}, {added[-1]:.0f}"


def measure(workload: str, options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workers = {
            name: Worker(words) for name, words in variants(workload, options, folder).items()
        }
        for done in range(-WARM_UP_ROUNDS, options.rounds):
            for name, worker in workers.items():
                if name != "DebugMode" or done < DEBUG_MODE_ROUNDS:
                    worker.run_round()
        for worker in workers.values():
            worker.finish()
    untraced = workers.pop("untraced")
    for name, worker in workers.items():
        label = f"{workload} ({median(untraced.seconds) * 1e3:.0f} ms)"
        print(f"| {label} | {name} | {describe(worker, untraced)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numtrace")
    parser.add_argument("python", help="one with torch and transformers")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--only", choices=("decode", "train"))
    parser.add_argument("--debug-mode", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    print("| untraced round | variant | CPU time (quartiles) | added peak MB, halfway and last |")
    print("|---|---|---|---|")
    for workload in [options.only] if options.only else ["decode", "train"]:
        measure(workload, options)


if __name__ == "__main__":
    main()
