"""Small disks, and disks that cannot hold a spool."""

import os
import shlex
import tempfile

import pytest
from harness import run
from traces import additions_by_process, read_process

MEGABYTE = 1 << 20


@pytest.fixture
def on_small_disk(tmp_path):
    """Runs a script with 16 MB mounted on disk/, and keeps the traces."""
    (tmp_path / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=16m none disk"
    if run(*private, mount, cwd=tmp_path, status=None).returncode != 0:
        pytest.skip("a private tmpfs cannot be mounted here")
    return lambda script: run(*private, f"{mount}; {script}; cp disk/*.h5 .", cwd=tmp_path)


def words(*command):
    return shlex.join(map(str, command))


def test_all_processes_together_leave_the_job_its_room(numtrace, torch, tmp_path, on_small_disk):
    work = words(*torch.python("count_up.py", 20000, "fork"))
    job = f"{work} & {work}; wait; head -c {15 * MEGABYTE - 200_000} /dev/zero >disk/checkpoint"
    job += "; rm disk/checkpoint"
    done = on_small_disk(words(numtrace.binary, "record", "-o", "disk/run.h5", "sh", "-ec", job))
    assert "5% of the free disk" in done.stderr
    assert numtrace.diff(tmp_path / "run.h5", tmp_path / "run.h5").verdict == "inconclusive"


def test_spools_give_way_when_the_job_fills_the_disk(numtrace, torch, tmp_path, on_small_disk):
    fill = "head -c $(($(df -B1 --output=avail disk | tail -n 1) - 100000)) /dev/zero >disk/first"
    wait = "until [ $(df -k --output=avail disk | tail -n 1) -gt 3000 ]; do sleep 0.1; done"
    job = f"{words(*torch.python('count_up.py', 20000))}; {fill}; {wait}"
    record = [numtrace.binary, "record", "-o", "disk/run.h5", "--max-size=6M"]
    on_small_disk(words(*record, "sh", "-ec", job))
    process = read_process(tmp_path / "run.h5")
    assert "gave their room to the job" in process.strings[process.gaps[0].reason]


def test_spools_can_lie_on_another_disk(numtrace, torch, tmp_path):
    job = ["sh", "-c", f"{words(*torch.python('count_up.py', 3))}; ls -A"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as spools:
        trace = numtrace.record(job, "--spool-folder", spools, out="run.h5", cwd=tmp_path)
        assert [files for _, _, files in os.walk(spools) if files] == []
    assert (trace.stdout, os.listdir(tmp_path)) == ("192\n", ["run.h5"])
    assert additions_by_process(tmp_path / "run.h5") == [3]


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [True, False])
def test_a_mount_that_cannot_map_files_gets_its_trace(numtrace, torch, tmp_path, wrapped):
    store, mount = tmp_path / "store", tmp_path / "mount"
    store.mkdir()
    mount.mkdir()
    if run("bindfs", "-o", "direct_io", store, mount, status=None).returncode != 0:
        pytest.skip("FUSE cannot be mounted here")
    try:
        command, env = torch.python("count_up.py", 3, "spawn"), {"TMPDIR": tmp_path}
        if wrapped:
            numtrace.record(command, out=mount / "run.h5", env=env)
        else:
            run(
                *command,
                env=env | {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": mount / "run.h5"},
            )
        assert numtrace.diff(mount / "run.h5", store / "run.h5").verdict == "identical"
    finally:
        run("fusermount", "-u", mount)
    assert (os.listdir(store), additions_by_process(store / "run.h5")) == (["run.h5"], [3, 7])
