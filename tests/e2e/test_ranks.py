"""Faults across the ranks of real DDP and FSDP jobs, each rank under its own torchrun agent."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import free_port, run

STYLES = ["ddp", pytest.param("fsdp", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def record(numtrace, torch, tmp_path_factory):
    @functools.cache
    def recorded(*arguments):
        folder, port = tmp_path_factory.mktemp("job"), free_port()

        def agent(node):
            nodes = ("--nnodes=2", f"--node-rank={node}")
            command = torch.torchrun("parallel.py", *arguments, ranks=1, options=nodes, port=port)
            numtrace.record(command, out=folder / "run.h5")

        with ThreadPoolExecutor() as pool:
            list(pool.map(agent, range(2)))
        return folder

    return recorded


@pytest.mark.parametrize("style", STYLES)
def test_the_rank_where_a_fault_began_is_blamed_alone(numtrace, record, style):
    [finding] = numtrace.diff(record(style), record(style, "kernel")).findings
    assert (finding["ops"], finding["ranks"], finding["step"]) == (["planted::scale"], [1], 1)


@pytest.mark.parametrize("style", STYLES)
def test_replicas_agree_although_each_rank_has_its_own_data(numtrace, record, style):
    assert numtrace("diff", "--across-ranks", record(style)).stdout.startswith("identical: ")


def test_a_replica_that_one_rank_changes_is_found(numtrace, record, tmp_path):
    report = tmp_path / "report.json"
    numtrace("diff", "--across-ranks", record("ddp", "drift"), "--json", report, status=1)
    [finding] = json.loads(report.read_text())["findings"]
    assert (finding["kind"], finding["ops"][0], finding["step"]) == ("replica", "aten::clamp_", 2)


def test_a_gradient_that_is_never_reduced_is_found(numtrace, record, tmp_path):
    report = tmp_path / "report.json"
    numtrace("diff", "--across-ranks", record("ddp", "unreduced"), "--json", report, status=1)
    [finding] = json.loads(report.read_text())["findings"]
    assert (finding["kind"], finding["parameter"], finding["step"]) == ("replica", "3.bias", 0)


def test_parts_under_torchrun_merge_into_the_same_report(numtrace, torch, record, tmp_path):
    traces = record("ddp"), record("ddp", "kernel")
    launcher = torch.torchrun("--no-python")
    flags = ("--parts", tmp_path / "parts", "--json", tmp_path / "merged.json")
    run(*launcher, numtrace.binary, "diff", *traces, *flags, status=1)
    assert json.loads((tmp_path / "merged.json").read_text()) == numtrace.diff(*traces).report
    assert not list((tmp_path / "parts").iterdir())
