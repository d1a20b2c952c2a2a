"""How often is the first finding the operator at which a fault was planted?

From the repository's root: $(scripts/torch-env 2.13)/bin/python -m bench.localisation SET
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
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from bench.localisation.table import FAULT_NAMES, table

# The harmless difference between runs with random weights: scalar against vectorised kernels.
# Pretrained models differ in their attention instead, since scalar kernels would take hours.
SCALAR_KERNELS = {"ATEN_CPU_CAPABILITY": "default"}


class Scene(NamedTuple):
    group: str
    model: str
    dtype: str
    repeats: int  # Of each fault.
    steps: int = 2
    rate: float = 0.05
    first_faulty_step: int = 0


RANDOM = [
    *(Scene("fp32", model, "float32", 5) for model in ("gpt2", "llama", "resnet")),
    *(Scene("bf16", model, "bfloat16", 4) for model in ("gpt2", "llama", "resnet")),
    Scene("drifted", "resnet", "float32", 5, steps=28, rate=1.0, first_faulty_step=27),
]
PRETRAINED = [
    Scene("pretrained", model, "bfloat16", 4, steps=1) for model in ("smollm2", "minilm", "dinov2")
]
ONLY_HARMLESS = ["distilgpt2", "distilbert", "roberta", "t5", "vit", "resnet50", "wav2vec2"]
HARMLESS_VARIANTS = ["kernels", "float32", "autocast"]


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
    def __init__(self, numtrace: Path, folder: Path, keep: bool, lockstep: bool) -> None:
        self.numtrace, self.folder, self.keep, self.lockstep = numtrace, folder, keep, lockstep

    @contextlib.contextmanager
    def server(self, side: str, kernels: dict[str, str]) -> Iterator[Any]:
        variables = {
            "LD_PRELOAD": str(self.numtrace.parents[1] / "lib/libnumtrace.so"),
            "NUMTRACE_OUT": str(self.folder / f"server-{side}.h5"),
            "OMP_NUM_THREADS": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        command = [sys.executable, "-m", "bench.localisation.server", str(self.folder / side)]
        environment = {**os.environ, **variables, **kernels}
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

    def record(self, trace: Path, variant: str, scene: Scene, fault: Any = None) -> Any:
        side = "a" if variant == "baseline" else "b"
        results = str(self.folder / "results.pickle")
        request = scene._asdict() | {"fault": fault, "results": results, "variant": variant}
        client = [sys.executable, "-IS", Path(__file__).with_name("client.py"), self.folder / side]
        return json.loads(self.run("record", "-o", trace, "--", *client, json.dumps(request)))

    def judge(self, a: Path, b: Path, steps: str) -> dict[str, Any]:
        report, proof = self.folder / "report.json", self.folder / "proof"
        lockstep = ["prove", "--lockstep", "--yes", "--steps", steps, "--out", str(proof)]
        reports = {}
        methods = {"diff": ["diff"]} | ({"lockstep": lockstep} if self.lockstep else {})
        for method, words in methods.items():
            b.with_suffix(f".{method}.txt").write_text(self.run(*words, a, b, "--json", report))
            reports[method] = json.loads(report.read_text())
        shutil.rmtree(proof, ignore_errors=True)
        return reports

    def trials(self, scene: Scene, dice: random.Random, share: float) -> Iterator[dict[str, Any]]:
        name = f"{scene.group}-{scene.model}"
        a, clean = self.folder / f"{name}-a.h5", self.folder / f"{name}-clean.h5"
        self.record(a, "baseline", scene)
        places = self.record(clean, "kernels", scene)["candidates"]
        places = [place for place in places if place[1] >= scene.first_faulty_step]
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
                reply = self.record(b, "kernels", scene, fault | {"seed": dice.getrandbits(32)})
            yield self.score(a, b, clean, step, reply) | {"group": scene.group, "kind": kind}

    def score(self, a: Path, b: Path, clean: Path, step: int, reply: Any) -> dict[str, Any]:
        # B repeats itself, so it first leaves its clean run at the planted operator.
        pairs = zip(output_hashes(clean), output_hashes(b), strict=False)
        culprit = next(faulty[0] for sound, faulty in pairs if sound != faulty)
        trial = dict(reply["planted"])
        for method, report in self.judge(a, b, str(step)).items():
            trial[method] = outcome(blamed_ops(report), culprit)
        for method, position in reply.get("baselines", {}).items():
            trial[method] = outcome(None if position is None else [position], trial["position"])
        if not self.keep:
            b.unlink()
        else:
            b.with_suffix(".json").write_text(json.dumps(trial | {"a": str(a), "culprit": culprit}))
        return trial

    def harmless_verdicts(self, model: str) -> Iterator[str]:
        scene = Scene("harmless", model, "bfloat16", 0, steps=1)
        a = self.folder / f"harmless-{model}-a.h5"
        self.record(a, "baseline", scene)
        for variant in HARMLESS_VARIANTS:
            b = self.folder / f"harmless-{model}-{variant}.h5"
            self.record(b, variant, scene)
            verdict = self.judge(a, b, "0")["diff"]["verdict"]
            print(f"{model}, {variant}: {verdict}", flush=True)
            yield verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=["random", "pretrained", "harmless"])
    parser.add_argument("--numtrace", type=Path, default=Path("build/bin/numtrace"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of the usual number of faults")
    parser.add_argument("--lockstep", action="store_true", help="also try prove --lockstep")
    parser.add_argument("--keep", action="store_true", help="keep every trace and its outcome")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="localisation-"))
    bench = Bench(options.numtrace.resolve(), folder, options.keep, options.lockstep)
    print(f"working in {folder}", flush=True)
    dice = random.Random(options.seed)
    is_random = options.set == "random"
    try:
        with (
            bench.server("a", SCALAR_KERNELS if is_random else {}) as a,
            bench.server("b", {}) as b,
        ):
            if not (a.readline() and b.readline()):
                sys.exit("the models could not be loaded")
            if options.set == "harmless":
                models = [scene.model for scene in PRETRAINED] + ONLY_HARMLESS
                print(dict(Counter(v for name in models for v in bench.harmless_verdicts(name))))
            else:
                scenes = RANDOM if is_random else PRETRAINED
                print(table([t for s in scenes for t in bench.trials(s, dice, options.share)]))
    finally:
        if not options.keep:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
