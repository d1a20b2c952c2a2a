import os

import pytest
from harness import BUILD, ROOT, run


def test_the_demo_finds_its_bug_from_an_installed_prefix(numtrace, tmp_path):
    prefix = BUILD
    if (BUILD / "CMakeCache.txt").exists():
        prefix = tmp_path / "prefix"
        run("cmake", "--install", BUILD, "--prefix", prefix)
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    done = run(ROOT / "examples/hardswish-gradient/run", env=env, cwd=tmp_path, status=None)
    if done.returncode == 0 and os.uname().machine != "x86_64":
        pytest.skip("the two versions agree on this processor")
    assert done.returncode == 1, done.stdout + done.stderr
    (finding,) = numtrace.diff(tmp_path / "torch-2.6.h5", tmp_path / "torch-2.7.h5").findings
    assert finding["ops"] == ["aten::hardswish_backward"]
    assert (finding["modules"], finding["phase"], finding["step"]) == (["block.act"], "backward", 0)
