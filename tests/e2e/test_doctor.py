import os
import re
import shutil
from types import SimpleNamespace

import pytest
from harness import run
from stand_in import FOLDER, needs_stand_in, variables

CHECKS = ["library", "driver", "CUPTI", "profiler", "torch", "compiler", "ldconfig", "output"]


def parse(done):
    rows = re.findall(r"^(\S+) +(\S+) +(.*)(?:\n +fix: (.*))?", done.stdout, re.MULTILINE)
    checks = {name: SimpleNamespace(state=s, text=text, fix=fix) for s, name, text, fix in rows}
    assert list(checks) == CHECKS
    assert all(bool(check.fix) == (check.state == "FAILED") for check in checks.values())
    assert done.returncode == any(check.fix for check in checks.values())
    return checks


@pytest.fixture
def doctor(numtrace, tmp_path):
    """By default nothing is on PATH."""

    def doctor(*flags, **env):
        env = {"PATH": tmp_path, "CXX": None, "TMPDIR": tmp_path} | env
        return parse(numtrace("doctor", *flags, env=env, cwd=tmp_path, status=None))

    return doctor


def test_a_sound_machine_passes_and_nothing_is_left(doctor, torch, tmp_path):
    path = os.environ["PATH"] + ":/sbin"
    flags = ["--python", torch.prefix / "bin/python", "--max-size", "1M"]
    checks = doctor(*flags, PATH=path, NUMTRACE_STEPS="7")
    assert not any(check.fix for check in checks.values())
    assert re.match(r"torch 2\.7\.\S+ on Python 3\.11", checks["torch"].text)
    assert not list(tmp_path.iterdir())


def test_a_bare_path_lacks_the_compiler_and_ldconfig(doctor):
    checks = doctor()
    assert "g++ is not found" in checks["compiler"].text
    assert checks["ldconfig"].fix == 'export PATH="$PATH:/sbin"'
    assert checks["torch"].state == "skipped"


def test_a_compiler_must_work(doctor):
    assert "cannot build C++17" in doctor(CXX=shutil.which("false"))["compiler"].text


def test_a_python_without_torch_fails(doctor, tmp_path):
    run("python3", "-m", "venv", "--without-pip", tmp_path / "venv")
    assert "No module named 'torch'" in doctor("--python", "venv/bin/python")["torch"].text


def test_a_torch_that_cannot_be_traced_fails(doctor, torch, tmp_path):
    (tmp_path / "torch.py").write_text(
        "from unittest.mock import MagicMock\nones = cuda = MagicMock()\n"
    )
    check = doctor("--python", torch.prefix / "bin/python", PYTHONPATH=tmp_path)["torch"]
    assert "cannot trace torch" in check.text
    assert "use torch 2.6" in check.fix


def test_another_injected_tool_is_named(doctor, tmp_path):
    check = doctor(CUDA_INJECTION64_PATH=tmp_path / "libprofiler.so")["profiler"]
    assert check.state == "FAILED"
    assert "libprofiler.so" in check.text


@needs_stand_in
def test_a_driver_and_cupti_that_work_pass(doctor):
    checks = doctor(**variables())
    assert [checks[name].state for name in ("driver", "CUPTI", "profiler")] == ["ok"] * 3


@needs_stand_in
def test_a_tool_that_holds_cupti_is_noticed(doctor):
    checks = doctor(**variables("cupti_taken"))
    assert (checks["CUPTI"].state, checks["profiler"].state) == ("ok", "FAILED")


@needs_stand_in
def test_a_cupti_that_cannot_be_used_is_noticed(doctor, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(FOLDER / "libcuda.so.1")
    run("gcc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libcupti.so.12")
    checks = doctor(LD_LIBRARY_PATH=tmp_path)
    assert (checks["driver"].state, checks["CUPTI"].text) == ("ok", "libcupti was not found")


def test_the_output_folder_must_exist_and_have_room(doctor):
    assert "No such file or directory" in doctor("-o", "missing/run.h5")["output"].text
    assert "No such file or directory" in doctor(NUMTRACE_OUT="missing/run.h5")["output"].text
    assert "less than 1024000000.0 GiB" in doctor("--max-size", "1000000T")["output"].text


def test_a_missing_library_is_noticed(numtrace, tmp_path):
    (tmp_path / "bin").mkdir()
    command = shutil.copy(numtrace.binary, tmp_path / "bin")
    checks = parse(run(command, "doctor", env={"PATH": tmp_path}, cwd=tmp_path, status=1))
    assert "libnumtrace.so is missing" in checks["library"].text


def test_an_unknown_python_is_a_usage_error(numtrace, tmp_path):
    assert "--python" in numtrace("doctor", "--python", tmp_path / "none", status=2).stderr
