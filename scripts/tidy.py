"""Runs clang-tidy on the C and C++ of a build, one CMake target at a time.

Parsing headers takes most of clang-tidy's time, so a target's files are read as one unit.
Usage: tidy.py CLANG_TIDY BUILD [TARGET...]
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FLAGS_THAT_PARSE = ("-D", "-U", "-I", "-std=", "-m", "-W", "-fno-")
FLAGS_WITH_PATH = ("-isystem", "-include")


@dataclass(frozen=True)
class Unit:
    target: str
    suffix: str
    flags: tuple[str, ...]


def parsing_flags(words: list[str]) -> tuple[str, ...]:
    flags = []
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith(FLAGS_THAT_PARSE + FLAGS_WITH_PATH) or before in FLAGS_WITH_PATH:
            flags.append(word)
    return tuple(flags)


def written_sources(path: Path, build: Path) -> list[Path]:
    """The file itself, those that a unity file of CMake's includes, or none if it is generated."""
    if path.parent.name == "Unity":
        included = re.findall(r'#include "(.+)"', path.read_text())
        return [source for name in included for source in written_sources(Path(name), build)]
    return [] if path.is_relative_to(build) else [path]


def find_units(build: Path) -> dict[Unit, list[Path]]:
    units = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        target = re.search(r"CMakeFiles/([^/ ]+)\.dir/", entry["command"])
        for source in written_sources(Path(entry["file"]), build):
            if target and source.suffix in (".c", ".cpp"):
                flags = parsing_flags(shlex.split(entry["command"]))
                units[Unit(target[1], source.suffix, flags)].append(source)
    return units


def tidy(clang_tidy: str, file: Path, unit: Unit, sources: list[Path]) -> bool:
    file.write_text("".join(f'#include "{source}"\n' for source in sources))
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--header-filter=^{ROOT}/"]
    options.append(f"--exclude-header-filter=^{file.parents[1]}/")
    # conda's clang would otherwise look for the standard library in its own prefix.
    system = ["--sysroot=/", "--gcc-toolchain=/usr", f"--target={os.uname().machine}-linux-gnu"]
    command = [clang_tidy, *options, str(file), "--", *system, *unit.flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{unit.target}:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    clang_tidy, build, targets = sys.argv[1], Path(sys.argv[2]).resolve(), set(sys.argv[3:])
    units = find_units(build)
    if unknown := targets - {unit.target for unit in units}:
        sys.exit(f"no such target: {', '.join(sorted(unknown))}")
    (build / "tidy").mkdir(exist_ok=True)
    largest_first = sorted(units.items(), key=lambda item: -len(item[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = [
            pool.submit(tidy, clang_tidy, build / f"tidy/{number}{unit.suffix}", unit, sources)
            for number, (unit, sources) in enumerate(largest_first)
            if not targets or unit.target in targets
        ]
    return 0 if all(result.result() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
