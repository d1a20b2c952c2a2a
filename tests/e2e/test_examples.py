"""Runs each example's script as a user would, and checks what it finds."""

import json
import os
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
