"""How often is the first finding the operator at which a fault was planted?

From the repository's root: $(scripts/torch-env 2.7)/bin/python -m bench.localisation
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from bench.localisation.table import FAULT_NAMES, table

# The harmless difference between the runs: scalar against vectorised kernels.
KERNELS = {"a": {"ATEN_CPU_CAPABILITY": "default"}, "b": {}}


class Scene(NamedTuple):
    group: str
    model: str
    dtype: str
    repeats: int  # Of each fault.
    steps: int = 2
    rate: float = 0.05
    first_faulty_step: int = 0


SCENES = [
    *(Scene("fp32", model, "float32", 5) for model in ("gpt2", "llama", "resnet")),
    *(Scene("bf16", model, "bfloat16", 4) for model in ("gpt2", "llama", "resnet")),
    Scene("drifted", "resnet", "float32", 5, steps=28, rate=1.0, first_faulty_step=27),
]


def output_hashes(trace: Path) -> list[tuple[int, int]]:
    with h5py.File(trace) as file:
        process = file["processes/0"]
        hashes = process["fingerprints/hash"][:]
        columns = [process[f"values/{name}"][:] for name in ("op", "role", "fingerprint")]
    rows = zip(*columns, strict=True)
    return [(int(op), int(hashes[row])) for op, role, row in rows if role and row < len(hashes)]


def outcome(blamed: list[int] | None, culprit: int) -> str:
    return "missed" if blamed is None else "right" if culprit in blamed else "wrong"


def blamed_ops(report: dict[str, Any]) -> list[int] | None:
    """`amplified` says that no kernel is at fault."""
    if report["verdict"] != "diverged":
        return None
    return [member["id"] for member in report["findings"][0]["region"]["b"]]


class Bench:
    def __init__(self, numtrace: Path, folder: Path, keep: bool) -> None:
        self.numtrace, self.folder, self.keep = numtrace, folder, keep

    @contextlib.contextmanager
    def server(self, side: str) -> Iterator[Any]:
        variables = {
            "LD_PRELOAD": str(self.numtrace.parents[1] / "lib/libnumtrace.so"),
            "NUMTRACE_OUT": str(self.folder / f"server-{side}.h5"),
            "OMP_NUM_THREADS": "1",
        }
        command = [sys.executable, "-m", "bench.localisation.server", str(self.folder / side)]
        environment = {**os.environ, **variables, **KERNELS[side]}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
            try:
                yield server.stdout
            finally:
                server.terminate()

    def run(self, *words: object) -> str:
        done = subprocess.run([self.numtrace, *map(str, words)], capture_output=True, text=True)
        if not done.stdout.strip():
            raise RuntimeError(done.stderr)
        return done.stdout

    def record(self, trace: Path, side: str, scene: Scene, fault: Any = None) -> Any:
        results = str(self.folder / "results.pickle")
        request = scene._asdict() | {"fault": fault, "results": results, "is_baseline": side == "a"}
        client = [sys.executable, "-IS", Path(__file__).with_name("client.py"), self.folder / side]
        return json.loads(self.run("record", "-o", trace, "--", *client, json.dumps(request)))

    def judge(self, a: Path, b: Path, steps: str) -> dict[str, Any]:
        report, proof = self.folder / "report.json", self.folder / "proof"
        lockstep = ["prove", "--lockstep", "--yes", "--steps", steps, "--out", str(proof)]
        reports = {}
        for method, words in {"diff": ["diff"], "lockstep": lockstep}.items():
            b.with_suffix(f".{method}.txt").write_text(self.run(*words, a, b, "--json", report))
            reports[method] = json.loads(report.read_text())
        shutil.rmtree(proof)
        return reports

    def trials(self, scene: Scene, dice: random.Random, share: float) -> Iterator[dict[str, Any]]:
        name = f"{scene.group}-{scene.model}"
        a, clean = self.folder / f"{name}-a.h5", self.folder / f"{name}-clean.h5"
        places = self.record(a, "a", scene)["candidates"]
        places = [place for place in places if place[1] >= scene.first_faulty_step]
        self.record(clean, "b", scene)
        control = self.judge(a, clean, f"{scene.first_faulty_step}-")
        drift = control["diff"]["steps"][scene.steps - 1]["typical_error"]
        verdicts = ", ".join(f"{method} {report['verdict']}" for method, report in control.items())
        print(f"{name} without a fault: {verdicts}; error in the last step {drift:.2g}", flush=True)

        kinds = [kind for kind in FAULT_NAMES if (kind, scene.dtype) != ("bf16", "bfloat16")]
        for number, kind in enumerate(kinds * max(1, round(scene.repeats * share))):
            b = self.folder / f"{name}-{number}-{kind}.h5"
            reply: dict[str, Any] = {"planted": None}
            while not reply["planted"]:
                b.unlink(missing_ok=True)
                position, step, _ = dice.choice(places)
                fault = {"kind": kind, "position": position, "step": step, "model": scene.model}
                reply = self.record(b, "b", scene, fault | {"seed": dice.getrandbits(32)})
            yield self.score(a, b, clean, step, reply) | {"group": scene.group, "kind": kind}

    def score(self, a: Path, b: Path, clean: Path, step: int, reply: Any) -> dict[str, Any]:
        # B repeats itself, so it first leaves its clean run at the planted operator.
        pairs = zip(output_hashes(clean), output_hashes(b), strict=False)
        culprit = next(faulty[0] for sound, faulty in pairs if sound != faulty)
        trial = dict(reply["planted"])
        for method, report in self.judge(a, b, str(step)).items():
            trial[method] = outcome(blamed_ops(report), culprit)
        for method, position in reply["baselines"].items():
            trial[method] = outcome(None if position is None else [position], trial["position"])
        if trial["diff"] == trial["lockstep"] == "right":
            b.unlink()
        elif self.keep:
            facts = (f"{key} {trial[key]}" for key in ("diff", "lockstep", "op", "phase", "size"))
            print(f"  {b.name}: {', '.join(facts)}, id {culprit}", flush=True)
        return trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--numtrace", type=Path, default=Path("build/bin/numtrace"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of the usual number of faults")
    parser.add_argument("--keep", action="store_true", help="list the misses and keep their traces")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="localisation-"))
    bench = Bench(options.numtrace.resolve(), folder, options.keep)
    print(f"working in {folder}", flush=True)
    dice = random.Random(options.seed)
    try:
        with bench.server("a") as a, bench.server("b") as b:
            if not (a.readline() and b.readline()):
                sys.exit("the models could not be loaded")
            trials = [t for scene in SCENES for t in bench.trials(scene, dice, options.share)]
    finally:
        if not options.keep:
            shutil.rmtree(folder, ignore_errors=True)
    print(table(trials))


if __name__ == "__main__":
    main()
