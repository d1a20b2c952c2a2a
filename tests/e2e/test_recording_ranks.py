"""Ranks come from the process group where no variable names them."""

import pytest
from operators import read_operators
from traces import read_info

ONE_TASK_OF_SLURM = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "WORLD_SIZE": 2}


def values_by_rank(recording):
    processes = (read_operators(recording, i) for i in range(read_info(recording)["process_count"]))
    return {
        ops.process.info["rank"]: [op.outputs[0].fingerprint.sum for op in ops.named("full")]
        for ops in processes
    }


@pytest.mark.parametrize(
    ("flags", "env", "expected"),
    [
        ((), {}, {0: [10], 1: [11]}),
        (("--ranks", 1), ONE_TASK_OF_SLURM, {1: [11]}),
        pytest.param(("--ranks", 0), {}, {0: [10], 1: []}, marks=pytest.mark.slow),
    ],
)
def test_spawned_workers_have_the_ranks_of_their_group(
    numtrace, torch, tmp_path, flags, env, expected
):
    command = torch.python("spawned_ranks.py", tmp_path / "store")
    recording = numtrace.record(command, *flags, env=env)
    assert values_by_rank(recording) == expected
    assert read_info(recording)["finished"]
