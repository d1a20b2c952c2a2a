"""What is recorded of PyTorch's CUDA build, when the stand-in driver loads the library."""

import functools

import numpy as np
import pytest
from harness import run
from operators import read_operators
from stand_in import CUDA_TORCH, fake_gpu, needs_stand_in, record_late
from traces import NONE, read_process

pytestmark = needs_stand_in

SHIFT = "shift(float*, float*, float, int)"
CUDA, LOST = 1, 3


@pytest.fixture(scope="module")
def torch(torch_env):
    return torch_env(CUDA_TORCH)


@pytest.fixture(scope="module")
def record(numtrace, torch, tmp_path_factory):
    @functools.cache
    def recording(*arguments, fault=None, switches="", **options):
        env = fake_gpu() | {"STAND_IN": switches, "STAND_IN_FAULT": fault}
        env |= {f"NUMTRACE_{name.upper()}": value for name, value in options.items()}
        out = tmp_path_factory.mktemp("late") / "run.h5"
        command = torch.python("stand_in_model.py", *arguments)
        return record_late(numtrace, command, out, env)

    return recording


def gaps(process):
    return " ".join(process.strings[gap.reason] for gap in process.gaps)


def signatures(trace):
    """The rows of each operator's outputs, for the operators that compute."""
    operators = (op for op in read_operators(trace) if op.phase != "setup" and op.inputs)
    return [
        np.array([[row.norm, *row.projections] for value in op.outputs for row in value.rows])
        for op in operators
        if op.name not in ("aten::_to_copy", "aten::copy_")
    ]


def assert_same_rows(first, second, at_least):
    pairs = list(zip(signatures(first), signatures(second), strict=True))
    for a, b in pairs:
        np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-12)
    assert sum(len(a) for a, _ in pairs) >= at_least


def test_a_gpu_trace_equals_a_cpu_trace(numtrace, torch, record):
    selector = "op=addmm,step=1"
    on_gpu = record("train", snapshot=selector)
    on_cpu = record("on_cpu", snapshot=selector)
    assert on_gpu.stdout == on_cpu.stdout
    assert on_gpu.stderr == ""
    assert numtrace.diff(on_cpu, on_gpu).verdict == "identical"
    assert_same_rows(on_cpu, on_gpu, at_least=500)

    gpu, cpu = read_process(on_gpu.path), read_process(on_cpu.path)
    assert CUDA in {layout.device_type for layout in gpu.layouts}
    assert CUDA not in {layout.device_type for layout in cpu.layouts}
    assert "loaded after torch" in gaps(gpu)
    assert len(gpu.snapshots) == len(cpu.snapshots) == 8
    contents = [sorted(array.tobytes() for array in p.snapshots.values()) for p in (gpu, cpu)]
    assert contents[0] == contents[1]


def test_operators_are_traced_without_cupti(numtrace, record):
    blind = record("train", switches="cupti_taken")
    assert "another tool" in gaps(read_process(blind.path))
    assert numtrace.diff(blind, record("train", snapshot="op=addmm,step=1")).verdict == "identical"


def test_without_cupti_the_reader_of_a_changed_tensor_reads_it_anew(numtrace, record):
    blind = record("hand_written", switches="cupti_taken")
    process = read_process(blind.path)
    tanh, total = (
        next(op for op in process.operators if process.strings[op.name] == name)
        for name in ("aten::tanh", "aten::sum")
    )
    written = process.values[tanh.first_value + tanh.input_count]
    doubled = process.values[total.first_value]
    sums = [process.fingerprints[value.fingerprint].sum for value in (written, doubled)]
    assert sums[1] == 2 * sums[0] != 0


@pytest.mark.parametrize(("kernel", "module"), [("shift", "1"), ("scale", "")])
def test_a_launch_outside_operators_is_blamed(numtrace, record, kernel, module):
    diff = numtrace.diff(record("hand_written"), record("hand_written", fault=f"{kernel}:0"))
    [finding] = diff.findings
    [name] = finding["ops"]
    assert (diff.verdict, finding["kind"]) == ("diverged", "introduced")
    assert name.startswith(kernel + "(float*")
    assert module in (finding["modules"] or [""])
    assert finding["source"].rpartition(":")[0].endswith("stand_in_driver.py")


def test_launches_lie_under_their_operator_and_differences_are_reported(numtrace, record):
    diff = numtrace.diff(record("eager"), record("eager", "other_grid", fault="shift:7"))
    [finding] = diff.findings
    assert (finding["ops"], finding["kernels"], finding["step"]) == (["demo::shift"], [SHIFT], 7)
    assert "grid" in diff.text
    assert "decode" in diff.text


def test_a_graphed_run_equals_an_ungraphed_one(numtrace, record):
    graphed = read_process(record("graph").path)
    replays = [op.graph_replay for op in graphed.operators if op.graph_replay != NONE]
    assert replays == [number for number in range(104) for _ in range(2)]
    last_copy = graphed.operators[-3]
    assert graphed.strings[last_copy.name] == "aten::copy_"
    source = graphed.values[last_copy.first_value + last_copy.input_count - 1]
    writer = graphed.values[graphed.writers[source.first_writer].value]
    assert graphed.operators[writer.op].graph_replay == 103
    *_, fed, _ = (op for op in graphed.operators if op.graph_replay == 103)
    writer = graphed.values[graphed.writers[graphed.values[fed.first_value].first_writer].value]
    assert graphed.operators[writer.op].step == fed.step - 1
    assert numtrace.diff(record("eager"), record("graph")).verdict == "identical"
    assert_same_rows(record("eager"), record("graph"), at_least=2 * 104)


def test_a_fault_in_the_hundredth_replay_is_localised(numtrace, record):
    [finding] = numtrace.diff(record("graph"), record("graph", fault="shift:100")).findings
    assert (finding["ops"], finding["modules"]) == (["demo::shift"], ["1"])
    assert (finding["replay"], finding["step"]) == (99, 100)


def test_a_capture_without_cupti_is_a_gap(numtrace, record):
    blind = record("graph", switches="cupti_taken")
    assert blind.stdout == record("graph").stdout
    assert numtrace.diff(blind, blind).verdict == "inconclusive"


def test_nothing_is_loaded_while_a_collective_is_in_flight(record):
    trace = record("collective")
    process = read_process(trace.path)
    assert "collective was in flight" in trace.stderr
    assert process.values[0].status == LOST
    assert process.values[-1].status != LOST


@pytest.mark.slow
def test_tracing_changes_no_result(torch, record):
    untraced = run(*torch.python("stand_in_model.py", "graph"), env=fake_gpu())
    assert untraced.stdout == record("graph").stdout


@pytest.mark.slow
def test_what_a_benchmark_has_changed_unrecorded_is_read_anew(record):
    trace = record("benchmarked")
    ops = read_operators(trace)
    assert not ops.where(kind="launch")
    assert ops.named("sum").only.inputs[0].fingerprint.sum == float(trace.stdout) > 0
