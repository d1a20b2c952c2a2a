import os

import pytest
from harness import BUILD, ROOT, Numtrace, run
from traces import read_info


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        return BUILD
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_gpt2_trains_on_two_ranks_from_an_installed_prefix(prefix, torch, tmp_path_factory):
    numtrace = Numtrace(prefix, lambda: tmp_path_factory.mktemp("gpt2"))
    flash, math = (
        numtrace.record(torch.torchrun("zoo.py", "gpt2", "--steps=2", f"--attention={backend}"))
        for backend in ("flash", "math")
    )
    assert read_info(flash)["process_count"] == 2
    diff = numtrace.diff(flash, math)
    assert diff.verdict == "rounding", diff.text
    for side in diff.report["coverage"].values():
        assert side["compared"] >= 0.95 * side["ops"], diff.text


def test_the_demo_finds_its_bug_from_an_installed_prefix(numtrace, prefix, tmp_path):
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    done = run(ROOT / "examples/hardswish-gradient/run", env=env, cwd=tmp_path, status=None)
    if done.returncode == 0 and os.uname().machine != "x86_64":
        pytest.skip("the two versions agree on this processor")
    assert done.returncode == 1, done.stdout + done.stderr
    (finding,) = numtrace.diff(tmp_path / "torch-2.6.h5", tmp_path / "torch-2.7.h5").findings
    assert finding["ops"] == ["aten::hardswish_backward"]
    assert (finding["modules"], finding["phase"], finding["step"]) == (["block.act"], "backward", 0)
