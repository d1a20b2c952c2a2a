"""Measures `numtrace diff` on two long generated runs against reading both files with h5py."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py


def read_whole(path: Path) -> None:
    def read(_name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset):
            node[()]

    with h5py.File(path) as trace:
        trace.visititems(read)


def measure(build: Path, operators: int) -> tuple[float, float, float]:
    """Returns the CPU seconds of diff and of h5py, and diff's peak memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([build / "bench/generate_runs", folder, str(operators)], check=True)
        traces = [Path(folder, name) for name in ("a.h5", "b.h5")]
        command = [str(word) for word in (build / "bin/numtrace", "diff", *traces)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as diff:
            assert diff.stdout is not None
            report = diff.stdout.read()
            usage = os.wait4(diff.pid, 0)[2]
        if not report.startswith("diverged: aten::add in layers.250 "):
            raise SystemExit(f"the planted fault was not found:\n{report}")
        start = time.process_time()
        for trace in traces:
            read_whole(trace)
        return usage.ru_utime + usage.ru_stime, time.process_time() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="built with tests and benchmarks")
    parser.add_argument("--operators", type=int, default=5_000_000)
    args = parser.parse_args()
    tenth = measure(args.build, args.operators // 10)[0]
    diff, reading, memory = measure(args.build, args.operators)
    print(f"diff of 2 x {args.operators:,} operators: {diff:.1f} CPU seconds, {memory:.0f} MiB")
    print(f"{diff / reading:.2f}x reading both with h5py, {diff / tenth:.1f}x a tenth of the size")


if __name__ == "__main__":
    main()
