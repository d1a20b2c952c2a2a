"""Runs each example's script as a user would, and checks what it finds."""

import json
import os
from itertools import pairwise
from types import SimpleNamespace

import pytest
from harness import ROOT, run


@pytest.fixture(scope="module")
def example(numtrace, tmp_path_factory):
    def run_example(name):
        folder = tmp_path_factory.mktemp(name)
        path = f"{numtrace.binary.parent}:{os.environ['PATH']}"
        env = {"PATH": path, "CUDA_VISIBLE_DEVICES": ""}
        text = run(ROOT / "examples" / name / "run", folder, env=env).stdout
        (folder / "output.txt").write_text(text)
        reports = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.json")}
        return SimpleNamespace(folder=folder, text=text, reports=reports)

    return run_example


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the reciprocal is x86's")
def test_ofast_nan(example):
    done = example("ofast-nan")
    report = done.reports["Ofast"]
    assert report["verdict"] == "diverged"
    (finding,) = report["findings"]
    assert (finding["kind"], finding["ops"]) == ("nonfinite", ["gelu_backward"])
    assert (finding["phase"], finding["step"]) == ("backward", 6)
    assert finding["input_error"] < 1e-5
    assert "float_mode: default in A, flush-to-zero" in done.text
    assert "-O3 in A" in done.text and "-Ofast in B" in done.text


@pytest.fixture(scope="module")
def masked_attention(example):
    return example("masked-attention")


def test_masked_attention_is_named_and_its_error_grows(masked_attention):
    report = masked_attention.reports["builtin"]
    assert report["verdict"] == "diverged"
    (finding,) = report["findings"]
    assert finding["kind"] == "introduced"
    assert (finding["modules"], finding["step"]) == (["attention"], 0)
    assert "aten::_scaled_dot_product_flash_attention_for_cpu" in finding["ops"]
    drift = [step["typical_error"] for step in report["steps"]]
    assert drift[0] < drift[3] < drift[11]


def test_a_draw_that_rounding_flips_blames_no_kernel(masked_attention):
    report = masked_attention.reports["repaired"]
    # Whether a draw flips depends on the processor's float16 kernels, and shows in the tours.
    _, builtin, repaired = (
        line for line in masked_attention.text.splitlines() if line.startswith("tour length")
    )
    expected = [] if builtin == repaired else [("amplified", ["aten::multinomial"])]
    assert [(finding["kind"], finding["ops"]) for finding in report["findings"]] == expected
    assert report["verdict"] == ("amplified" if expected else "rounding")


def test_another_sampling_seed_blames_no_kernel(masked_attention, numtrace, torch):
    folder = masked_attention.folder
    reseeded = numtrace.record(torch.python(folder / "train.py", "builtin", "--sampling-seed=2"))
    (finding,) = numtrace.diff(folder / "builtin.h5", reseeded).findings
    assert (finding["kind"], finding["ops"]) == ("random", ["aten::multinomial"])


@pytest.mark.slow
def test_compiled_evaluation(example, numtrace, torch):
    done = example("compiled-evaluation")
    report = done.reports["torch-2.7"]
    assert report["verdict"] == "diverged"
    (finding,) = report["findings"]
    assert (finding["kind"], finding["modules"]) == ("introduced", ["block.rotary"])
    assert finding["kernels"] == ["cpp_fused_add_mul_silu_1"]
    assert finding["ranks"] == [0, 1]

    old, new = done.folder / "torch-2.6.h5", done.folder / "torch-2.7.h5"
    assert "killed" in numtrace("show", old).stdout
    eager = numtrace.record(torch.torchrun(done.folder / "evaluate.py", "--eager"), status=1)
    assert numtrace.diff(eager, old).findings[0]["kernels"] == finding["kernels"]
    assert not numtrace.diff(eager, new).findings


@pytest.mark.slow
def test_silent_fallback(example):
    done = example("silent-fallback")
    assert done.reports["cluster"]["verdict"] == "rounding"
    assert "run A ran compiled code and run B did not" in done.text
    assert "FAILED   compiler" in done.text
    assert "FAILED   ldconfig" in done.text
    assert "ok       torch" in done.text


@pytest.mark.slow
def test_batch_decoding(example, numtrace, torch):
    done = example("batch-decoding")
    lines = done.text.splitlines()
    texts = [after for line, after in pairwise(lines) if line.startswith("$ numtrace record -o b")]
    for name, (a, b) in zip(["batch4", "batch8"], pairwise(texts), strict=True):
        report = done.reports[name]
        # Whether a token flips depends on the processor.
        assert report["verdict"] in (
            ["identical", "rounding", "amplified"] if a == b else ["amplified"]
        )
        assert all(finding["ops"] == ["aten::argmax"] for finding in report["findings"])

    assert done.reports["llama4"]["verdict"] in ("rounding", "amplified")

    program = done.folder / "translate.py"
    ragged = numtrace.record(torch.python(program, "1", "--padding=longest"), "--samples", "1")
    diff = numtrace.diff(ragged, done.folder / "batch4.h5")
    assert (diff.verdict, diff.findings) == ("inconclusive", [])
    assert "padded" in diff.text
