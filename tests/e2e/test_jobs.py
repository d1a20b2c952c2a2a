"""Jobs with a `record` for each rank, and engines that kill their workers."""

import shlex
import shutil

import pytest
from harness import ROOT, free_port, run, start
from traces import additions_by_process, read_info, read_process

MPIEXEC = ["mpiexec", "--allow-run-as-root", "--oversubscribe", "--host", "127.0.0.1:2", "-n", "2"]
MPIEXEC += ["--mca", "btl", "self", "--mca", "oob_tcp_if_include", "lo"]
LAUNCHERS = {
    "slurm": "SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1 SLURM_NODEID=0 SLURM_PROCID={}",
    "deepspeed": "WORLD_SIZE=2 CROSS_SIZE=1 CROSS_RANK=0 RANK={}",
}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def with_fault_on_rank_1(torch):
    program = shlex.join(map(str, torch.python("planted.py")))
    return ["sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" = 1 ] && set b=1.01; exec {program} "$@"']


def test_mpiexec_starts_a_record_for_each_rank(numtrace, torch, tmp_path):
    ci = [numtrace.binary.with_name("numtrace-ci"), "--launcher", " ".join(MPIEXEC)]
    good = torch.python("planted.py")
    run(*ci, "--baseline=a.h5", "--update-baseline", "--", *good, cwd=tmp_path)
    assert read_info(tmp_path / "a.h5")["process_count"] == 2

    (out := tmp_path / "b").mkdir()
    run(*MPIEXEC, numtrace.binary, "record", "-o", out / "run.h5", *with_fault_on_rank_1(torch))
    assert names_in(out) == ["run.rank0.h5", "run.rank1.h5"]
    (finding,) = numtrace.diff(tmp_path / "a.h5", out / "run.h5").findings
    assert (finding["modules"], finding["rank"]) == (["layers.b"], 1)

    shutil.copy(tmp_path / "numtrace-report/run.rank1.h5", out)
    assert "different jobs" in numtrace("show", out / "run.h5", status=2).stderr
    (out / "run.rank1.h5").unlink()
    numtrace("merge", "-o", tmp_path / "half.h5", out / "run.rank0.h5")
    for half in (out / "run.h5", tmp_path / "half.h5"):
        assert "no record of rank 1 of 2" in numtrace("diff", half, half, status=2).stdout


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [True, False])
def test_mpiexec_itself_can_be_recorded(numtrace, torch, tmp_path, wrapped):
    command, out = [*MPIEXEC, *torch.python("count_up.py", 3)], tmp_path / "run.h5"
    if wrapped:
        numtrace.record(command, out=out)
    else:
        run(*command, env={"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": out})
    assert additions_by_process(out) == [3, 3]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_quick_rank_is_not_taken_for_an_older_job(numtrace, tmp_path, launcher):
    def record(rank, *flags, status=0):
        env = dict(word.split("=") for word in LAUNCHERS[launcher].format(rank).split())
        numtrace.record(["true"], *flags, out=tmp_path / "run.h5", env=env, status=status)
        return names_in(tmp_path)

    assert record(0) == ["run.rank0.h5"]
    assert record(1) == ["run.rank0.h5", "run.rank1.h5"]
    assert record(1, status=2) == ["run.rank0.h5", "run.rank1.h5"]
    assert record(1, "--force") == ["run.rank1.h5"]
    assert record(0, "--force") == ["run.rank0.h5", "run.rank1.h5"]


def test_mpi_nodes_that_record_through_variables_write_parts(numtrace, torch, tmp_path):
    # A shell for each node stands in for MPI's daemon.
    command = shlex.join(map(str, torch.python("count_up.py", 3)))
    for rank in (0, 1):
        place = f"OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=1"
        env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": tmp_path / "run.h5"}
        run("bash", "-c", f"{place} {command}; true", env=env)
    assert names_in(tmp_path) == ["run.rank0.h5", "run.rank1.h5"]
    assert numtrace.diff(tmp_path / "run.h5", tmp_path / "run.h5").verdict == "identical"


@pytest.mark.slow
def test_torchrun_restarts_a_record_for_each_rank(numtrace, torch, tmp_path):
    record = [numtrace.binary, "record", "-o", tmp_path / "run.h5"]
    program = torch.python("count_up.py", 3, "restart")
    run(*torch.torchrun("--no-python", *record, *program, options=["--max-restarts=1"]))
    assert {"run.rank0.restart1.h5", "run.rank1.restart1.h5"} <= set(names_in(tmp_path))
    numtrace("merge", "-o", tmp_path / "whole.h5", tmp_path / "run.h5")
    assert read_info(tmp_path / "whole.h5")["finished"]


@pytest.mark.slow
def test_an_agent_that_does_not_count_a_restart(numtrace, torch, tmp_path):
    program = (
        "import os, time, torch; torch.zeros(64) + 1; mine = os.environ['NODE']\n"
        "if os.path.exists(mine): exit()\n"
        "open(mine, 'w').close()\n"
        "while mine == 'waits' or not os.path.exists('waits'): time.sleep(0.1)\n"
        "exit(1)"
    )
    elastic = ["--nnodes=2", "--max-restarts=1", "--rdzv-backend=c10d", "--local-addr=127.0.0.1"]
    elastic += [f"--rdzv-endpoint=127.0.0.1:{free_port()}", "--rdzv-id=job", "--no-python"]
    command = torch.python("-m", "torch.distributed.run", *elastic, *torch.python("-c", program))
    record = [numtrace.binary, "record", "-o", "run.h5", *command]
    agents = [start(*record, env={"NODE": node}, cwd=tmp_path) for node in ("fails", "waits")]
    for agent in agents:
        errors = agent.communicate()[1]
        assert agent.returncode == 0, errors
    numtrace("merge", "-o", "whole.h5", "run.h5", cwd=tmp_path)
    infos = [read_process(tmp_path / "whole.h5", index).info for index in range(4)]
    assert [(info["attempt"], info["rank"]) for info in infos] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert read_info(tmp_path / "whole.h5")["finished"]


@pytest.fixture(scope="module")
def with_setproctitle(torch):
    """Its extension is built for the traced Python, which may not be the tests' own."""
    version = run(*torch.python("-c", "import sys; print(*sys.version_info[:2], sep='.')")).stdout
    find = 'source "$0"; conda_prefix setproctitle-$1 python=$1 setproctitle=1.3'
    prefix = run("bash", "-fc", find, ROOT / "scripts/common.sh", version.strip()).stdout.strip()
    return {"PYTHONPATH": f"{prefix}/lib/python{version.strip()}/site-packages"}


@pytest.mark.parametrize(
    ("fate", "finished"),
    [
        ("killed", True),
        ("crashes", False),
        pytest.param("group", True, marks=pytest.mark.slow),
        pytest.param("fails", False, marks=pytest.mark.slow),
    ],
)
def test_only_a_job_that_kills_its_idle_workers_has_ended_well(
    numtrace, torch, with_setproctitle, fate, finished
):
    trace = numtrace.record(torch.python("engine.py", fate), env=with_setproctitle, status=None)
    assert additions_by_process(trace) == [1, 1]
    assert numtrace.diff(trace, trace).verdict == ("identical" if finished else "inconclusive")


def test_renamed_processes_make_one_trace_before_the_job_exits(
    numtrace, torch, with_setproctitle, tmp_path
):
    env = with_setproctitle | {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": "run.h5"}
    run(*torch.python("engine.py", "killed"), env=env, cwd=tmp_path)
    assert names_in(tmp_path) == ["run.h5"]
    assert additions_by_process(tmp_path / "run.h5") == [1, 1]
    assert read_info(tmp_path / "run.h5")["finished"]


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [True, False])
def test_a_container_that_ends_with_the_job_leaves_a_trace(numtrace, torch, tmp_path, wrapped):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if run(*container, "true", status=None).returncode != 0:
        pytest.skip("a namespace for processes cannot be made here")
    if wrapped:  # With a process that outlives the command.
        program = shlex.join(map(str, torch.python("count_up.py", 3, "signal")))
        script = f"mkfifo said; {program} >said & head -n 2 said; rm said"
        command = [numtrace.binary, "record", "-o", "run.h5", "sh", "-c", script]
    else:
        variables = [f"LD_PRELOAD={numtrace.library}", "NUMTRACE_OUT=run.h5"]
        command = ["env", *variables, *torch.torchrun("count_up.py", 3, ranks=1)]
    run(*container, *command, cwd=tmp_path)
    assert additions_by_process(tmp_path / "run.h5") == [3]
