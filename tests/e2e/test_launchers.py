"""Recording through variables alone, on several ranks, and on several nodes."""

import re
import shlex

import pytest
from harness import free_port, run, start
from traces import additions_by_process, read_info, read_process

TOKEN = "hf_" + "Ab3" * 11


def ranks_of(trace):
    infos = [read_process(trace, i).info for i in range(read_info(trace)["process_count"])]
    return [(info["attempt"], info["rank"]) for info in infos]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_variables_alone_give_one_file_with_every_rank(numtrace, torch, tmp_path):
    env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_STEP": "1"}
    done = run(*torch.torchrun("count_up.py", 5), env=env, cwd=tmp_path)
    (name,) = re.findall(r"numtrace: recording to (\S+numtrace-\w+\.h5)", done.stderr)
    assert done.stderr.count("unknown variable NUMTRACE_STEP") == 1
    assert "on 2 ranks" in numtrace("show", name).stdout
    assert additions_by_process(name) == [5, 5]
    assert "torch.distributed.run" in read_info(name)["command"]


def test_env_sets_up_a_shell_and_an_old_trace_is_kept(numtrace, torch, tmp_path):
    (tmp_path / "run.h5").write_text("precious")
    exports = numtrace("env", "-o", "run.h5", cwd=tmp_path).stdout
    command = shlex.join(map(str, torch.python("count_up.py", 5, "spawn")))
    done = run("bash", "-c", f"{exports}{command}; true", cwd="/")
    (spare,) = re.findall(r"recording to (\S+)", done.stderr)
    numtrace("show", spare)
    assert additions_by_process(spare) == [5, 7]
    assert (tmp_path / "run.h5").read_text() == "precious"


def test_a_relative_path_starts_where_the_program_did(numtrace, torch, tmp_path):
    env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": "run.h5", "PWD": tmp_path}
    (tmp_path / "out").mkdir()
    run(*torch.python("count_up.py", 5, "spawn", "--chdir=out"), env=env, cwd=tmp_path)
    numtrace("show", tmp_path / "run.h5")
    assert additions_by_process(tmp_path / "run.h5") == [5, 7]
    assert read_info(tmp_path / "run.h5")["manifest"]["directory"] == str(tmp_path)


def test_a_bad_variable_costs_the_trace_and_not_the_job(numtrace, torch, tmp_path):
    env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_STEPS": "first"}
    done = run(*torch.python("count_up.py", 1), env=env, cwd=tmp_path)
    assert done.stdout == "64\n"
    assert done.stderr.startswith("numtrace: nothing is recorded: NUMTRACE_STEPS: 'first'")
    assert names_in(tmp_path) == []


def test_tokens_reach_no_spool_and_no_trace(numtrace, torch, tmp_path):
    secrets = ["--password", "hunter2hunter2", f"--hub={TOKEN}", "--note=swordfish123"]
    env = {"HF_TOKEN": TOKEN, "SERVICE_KEY": "swordfish123", "OTHER": "unlisted-value"}
    command = torch.python("count_up.py", 1, "stdin", *secrets)
    with start(numtrace.binary, "record", "-o", tmp_path / "run.h5", *command, env=env) as job:
        job.stdout.readline()
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("*/*") if path.is_file())
        job.communicate()
    assert b"--password" in stored
    stored += (tmp_path / "run.h5").read_bytes()
    for secret in (TOKEN, "hunter2", "swordfish", "unlisted-value"):
        assert secret.encode() not in stored
    assert read_process(tmp_path / "run.h5").info["manifest"]["env.OMP_NUM_THREADS"] == "1"


def test_elastic_restarts_are_kept_apart(numtrace, torch):
    options = ["--max-restarts=1"]
    trace = numtrace.record(torch.torchrun("count_up.py", 5, "restart", ranks=1, options=options))
    assert ranks_of(trace) == [(0, 0), (1, 0)]
    assert not read_process(trace, 0).info["finished"]
    assert read_info(trace)["finished"]


@pytest.mark.parametrize("wrapped", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_two_agents_on_a_shared_folder(numtrace, torch, tmp_path, wrapped):
    port, out = free_port(), tmp_path / "run.h5"
    wrapper = [numtrace.binary, "record", "-o", out] if wrapped else []
    env = {} if wrapped else {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": out}
    agents = []
    for node in (0, 1):
        options = ["--nnodes=2", f"--node-rank={node}"]
        command = torch.torchrun("count_up.py", 3 + node, ranks=1, options=options, port=port)
        agents.append(start(*wrapper, *command, env=env))
    for agent in agents:
        errors = agent.communicate()[1]
        assert agent.returncode == 0, errors

    assert "on 2 ranks" in numtrace("show", out).stdout
    assert names_in(tmp_path) == ["run.node0.h5", "run.node1.h5"]
    merged = tmp_path / "whole.h5"
    numtrace("merge", "-o", merged, tmp_path / "run.node1.h5", tmp_path / "run.node0.h5")
    assert additions_by_process(merged) == [3, 4]
    assert numtrace.diff(merged, tmp_path / "run.node*.h5").verdict == "identical"

    (tmp_path / "run.node1.h5").unlink()
    assert numtrace.diff(out, out).verdict == "inconclusive"


def test_slurm_tasks_on_node_local_folders(numtrace, torch, tmp_path):
    # A shell for each node stands in for Slurm's daemon: only its children have the variables.
    gathered = tmp_path / "gathered"
    gathered.mkdir()
    command = shlex.join(map(str, torch.python("count_up.py", 5)))
    for node, tasks in enumerate([(0, 1), (2,)]):
        local = tmp_path / f"node{node}"
        local.mkdir()
        step = f"SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=2 SLURM_NODEID={node}"
        script = "".join(f"{step} SLURM_PROCID={task} {command} & " for task in tasks) + "wait"
        env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": "run.h5"}
        run("sh", "-c", script, env=env, cwd=local)
        numtrace("show", local)
        (local / f"run.node{node}.h5").rename(gathered / f"run.node{node}.h5")
    numtrace("merge", "-o", tmp_path / "whole.h5", gathered)
    assert ranks_of(tmp_path / "whole.h5") == [(0, 0), (0, 1), (0, 2)]
    assert read_info(tmp_path / "whole.h5")["finished"]
