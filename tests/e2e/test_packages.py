"""A new user's path, outside the checkout. Only the check for missing libraries is quick."""

import os
import re
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from browser import start_browser
from harness import ROOT, Numtrace, run
from selenium.webdriver.common.by import By
from test_ci import run_action

GLIBC_LIBRARIES = r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread)\.so"


@pytest.fixture(scope="module")
def dist():
    """NT_DIST_DIR names packages that are already built."""
    if "NT_DIST_DIR" not in os.environ:
        run(ROOT / "scripts/package")
    return Path(os.environ.get("NT_DIST_DIR", ROOT / "dist")).resolve()


def new_environment(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder


def assert_self_contained(prefix):
    for binary in ("bin/numtrace", "lib/libnumtrace.so"):
        for line in run("ldd", prefix / binary).stdout.splitlines():
            assert re.search(GLIBC_LIBRARIES, line) or f"=> {prefix}/" in line, line


def assert_finds_a_fault(prefix, torch, folder):
    numtrace = Numtrace(prefix, lambda: folder)
    numtrace.record(torch.python("planted.py"), out=folder / "a.h5")
    # The library has to find the collector by itself.
    variables = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": folder / "b.h5"}
    run(*torch.python("planted.py", "b=1.01"), env=variables)
    assert numtrace.diff(folder / "a.h5", folder / "b.h5").findings[0]["modules"] == ["layers.b"]


def test_a_build_names_all_the_libraries_that_it_lacks(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"]
    nowhere += [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "PACKAGE")]
    message = run("cmake", "-S", ROOT, "-B", tmp_path, *nowhere, status=1).stderr
    line = re.search(r"sudo apt-get install (.*)", message)[1]
    assert "libhdf5-dev" in line and "scripts/package" in message
    for listing in ("docs/install.md", "scripts/common.sh"):
        assert set(line.split()) <= set(re.findall(r"[\w+-]+", (ROOT / listing).read_text()))


def test_a_micromamba_with_another_checksum_is_not_kept(tmp_path):
    # Shell functions stand in for the network and for a machine without micromamba.
    script = """source "$0"
    command() { false; }; install_packages() { :; }; curl() { echo forged >"$3"; }
    find_micromamba"""
    common = ROOT / "scripts/common.sh"
    done = run("bash", "-c", script, common, env={"NT_CACHE_DIR": tmp_path}, status=1)
    assert "did NOT match" in done.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.slow
def test_the_wheel_gates_an_evaluation_of_gpt2(dist, torch, tmp_path):
    (wheel,) = dist.glob("numtrace-*-py3-none-manylinux_2_28_x86_64.whl")
    prefix = new_environment(tmp_path / "venv", wheel)
    assert_self_contained(prefix)
    shutil.copy(ROOT / "examples/gpt2-ci/evaluate.py", tmp_path)
    evaluate = torch.python(tmp_path / "evaluate.py")

    def job(*arguments, status):
        command = ["numtrace-ci", "--baseline", "baseline.h5", *arguments]
        return run(
            *command, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}, cwd=tmp_path, status=status
        )

    job("--update-baseline", "--", *evaluate, status=0)
    scalar_kernels = ["env", "ATEN_CPU_CAPABILITY=default"]
    assert "\nrounding: " in job("--", *scalar_kernels, *evaluate, status=0).stdout
    job("--", *evaluate, "--fault", status=1)
    with start_browser() as browser:
        browser.get((tmp_path / "numtrace-report/report.html").as_uri())
        assert "transformer.h.7.ln_2" in browser.find_element(By.TAG_NAME, "h1").text
        assert browser.find_element(By.CSS_SELECTOR, "#curve circle.mark").is_displayed()
    compare = "import numtrace; assert numtrace.diff('baseline.h5', 'baseline.h5')"
    run(prefix / "bin/python", "-c", compare, cwd=tmp_path)


@pytest.mark.slow
def test_the_wheel_records_from_python(dist, torch, tmp_path):
    prefix = tmp_path / "venv"
    run(*torch.python("-m", "venv", "--system-site-packages", prefix))
    run(prefix / "bin/pip", "install", "--quiet", *dist.glob("numtrace-*.whl"), "pytest-xdist")
    program = """import numtrace, torch
x = torch.randn(8, 64)
with numtrace.record("run.h5"):
    x.sin()
assert numtrace.diff("run.h5", "run.h5")
numtrace.assert_match(lambda: x * 2, lambda: x + x)
assert not numtrace.compare(x.sin, x.cos)"""
    run(prefix / "bin/python", "-c", program, cwd=tmp_path)
    shutil.copy(ROOT / "tests/e2e/programs/baseline_suite.py", tmp_path / "test_user.py")
    suite = [prefix / "bin/pytest", "test_user.py", f"--basetemp={tmp_path}/temp"]
    run(*suite, "--numtrace-update", cwd=tmp_path)
    assert "3 passed" in run(*suite, "--numprocesses=2", cwd=tmp_path).stdout


@pytest.mark.slow
def test_the_action_installs_the_wheel(dist, torch, tmp_path):
    script = shlex.join(map(str, torch.python("count_up.py", "3")))
    inputs = {"run": script, "baseline": "main.h5", "update-baseline": "true"}
    inputs["wheel"] = next(dist.glob("numtrace-*.whl"))
    run_action(tmp_path, inputs, status=0, path=f"{Path(sys.executable).parent}:/usr/bin:/bin")
    assert (tmp_path / "main.h5").exists()


@pytest.mark.slow
def test_the_tarball_works_wherever_it_is_unpacked(dist, torch, tmp_path):
    (tarball,) = dist.glob("numtrace-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path, filter="data")
    prefix = next(tmp_path.iterdir()).rename(tmp_path / "moved")
    assert_self_contained(prefix)
    assert (prefix / "include/numtrace.h").exists()
    assert_finds_a_fault(prefix, torch, tmp_path)


@pytest.mark.slow
def test_pip_builds_it_from_git(torch, tmp_path):
    prefix = new_environment(tmp_path / "venv", f"git+{ROOT.as_uri()}")
    assert_self_contained(prefix)
    assert_finds_a_fault(prefix, torch, tmp_path)


@pytest.mark.slow
def test_the_wheel_works_from_a_target_folder(dist, torch, tmp_path):
    target = tmp_path / "target"
    run(sys.executable, "-m", "pip", "install", "--target", target, *dist.glob("numtrace-*.whl"))
    Numtrace(target, lambda: tmp_path).record(torch.python("planted.py"))
    compare = "import numtrace; assert numtrace.diff('run.h5', 'run.h5')"
    run(sys.executable, "-c", compare, env={"PYTHONPATH": target}, cwd=tmp_path)
