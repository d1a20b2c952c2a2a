"""A proof leaves every file outside its folder as it was, or runs nothing."""

import shlex
import signal
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, run, start

DOCKER_REFUSES = "unshare,setns,mount,chroot"


def in_container(refused):
    return [sys.executable, PROGRAMS / "container.py", refused]


def state_of(folder):
    return {
        path: (path.stat().st_mode, path.stat().st_ctime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.fixture(scope="module")
def trained(numtrace, torch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for name, eps in (("a", 1e-5), ("b", 0.1)):
        command = torch.python("checkpoints.py", eps, name)
        numtrace.record(command, out=folder / f"{name}.h5", cwd=folder)
    return folder


def prove_command(numtrace, trained, out, *flags):
    return [numtrace.binary, "prove", trained / "a.h5", trained / "b.h5", "-y", "-o", out, *flags]


@pytest.mark.parametrize("flags", [pytest.param([], marks=pytest.mark.slow), ["--lockstep"]])
def test_checkpoints_and_logs_stay_without_root_or_namespaces(numtrace, trained, tmp_path, flags):
    before = state_of(trained)
    command = prove_command(numtrace, trained, tmp_path, *flags)
    assert "layer_norm" in run(*in_container(DOCKER_REFUSES), *command, status=1).stdout
    assert state_of(trained) == before


def test_nothing_runs_where_it_cannot_be_confined(numtrace, trained, tmp_path):
    before = state_of(trained)
    done = run(*in_container("ptrace"), *prove_command(numtrace, trained, tmp_path), status=2)
    assert "nothing was run" in done.stderr and "ptrace" in done.stderr
    assert state_of(trained) == before


def test_a_rerun_that_a_scheduler_starts_does_not_begin(numtrace, tmp_path):
    exported = {"LD_PRELOAD": numtrace.library, "NUMTRACE_PLAN": tmp_path / "1-B.plan"}
    done = run("touch", tmp_path / "checkpoint", env=exported, status=2)
    assert "could change your files" in done.stderr and list(tmp_path.iterdir()) == []


def test_a_loaders_workers_reach_their_parent(numtrace, torch, trained, tmp_path):
    program = (
        "from torch.utils.data import DataLoader\n"
        "print(sum(map(int, DataLoader(range(10), num_workers=2)))); exit(9)"
    )
    given = ["--command-a", shlex.join(map(str, torch.python("-c", program)))]
    done = run(*prove_command(numtrace, trained, tmp_path, *given), status=2)
    assert "ended with status 9 (45)" in done.stderr


def test_an_interrupted_proof_leaves_no_copies(numtrace, trained, tmp_path):
    # The program sends its name for a file in /dev/shm through a pipe, which is not copied.
    run("mkfifo", tmp_path / "ready")
    script = f"exec 5>/dev/shm/x; readlink /proc/self/fd/5 >{tmp_path}/ready; sleep 600"
    given = ["--command-a", shlex.join(["sh", "-c", script])]
    with start(*prove_command(numtrace, trained, tmp_path / "proof", *given)) as proof:
        copy = Path((tmp_path / "ready").read_text().strip())
        assert copy.exists()
        proof.terminate()
        assert proof.wait() == -signal.SIGTERM
    assert not copy.exists() and not list(tmp_path.glob("proof/numtrace-rerun-*"))
