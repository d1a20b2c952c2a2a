"""CUDA_INJECTION64_PATH=libnumtrace.so torchrun, with PyTorch's CUDA build on the stand-in GPU."""

import functools
import re

import pytest
from harness import run
from operators import read_operators
from stand_in import CUDA_TORCH, VIOLATION, WORKLOADS, fake_gpu, needs_stand_in, record_late

pytestmark = needs_stand_in
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def record(numtrace, torch_env, tmp_path_factory):
    @functools.cache
    def recording(name, *options, fault=None, ranks=1, torch=CUDA_TORCH):
        command = torch_env(torch).torchrun(WORKLOADS / f"{name}.py", *options, ranks=ranks)
        env = fake_gpu(torch) | {"RIG_FAULT": fault, "RIG_DEVICES": ranks}
        trace = record_late(numtrace, command, tmp_path_factory.mktemp(name) / "run.h5", env)
        assert "Traceback" not in trace.stderr and "numtrace:" not in trace.stderr
        return trace

    return recording


@pytest.mark.parametrize(
    "torch", [CUDA_TORCH, *(pytest.param(f"pypi-{v}", marks=slow) for v in ("2.6", "2.7"))]
)
def test_eager_and_compiled_bfloat16_training_differ_by_rounding(numtrace, record, torch):
    eager, compiled = (record("train", "bfloat16", *how, torch=torch) for how in ((), ["compile"]))
    diff = numtrace.diff(eager, compiled)
    assert diff.verdict == "rounding", diff.text
    coverage = diff.report["coverage"]["b"]
    assert coverage["kernel_outputs_compared"] > 0.9 * coverage["kernel_outputs"]


@slow
def test_an_upgrade_is_harmless_until_it_brings_a_fault(numtrace, record):
    old = record("train", torch="pypi-2.6")
    assert numtrace.diff(old, record("train", torch="pypi-2.7")).status == 0
    faulty = record("train", torch="pypi-2.7", fault="aten::gelu_backward")
    assert numtrace.diff(old, faulty).findings[0]["ops"] == ["aten::gelu_backward"]


def test_a_faulty_kernel_in_backward_is_named(numtrace, record):
    finding = numtrace.diff(record("train"), record("train", fault="aten::gelu_backward")).findings[
        0
    ]
    assert (finding["ops"], finding["modules"]) == (["aten::gelu_backward"], ["1"])
    assert "GeluBackwardCUDAKernelImpl" in finding["kernels"][0]


def test_two_ranks_share_one_trace_that_is_announced_once(numtrace, torch_env, tmp_path):
    command = torch_env(CUDA_TORCH).torchrun(WORKLOADS / "ranks.py", "ddp")
    env = fake_gpu() | {"RIG_DEVICES": 2, "CUDA_INJECTION64_PATH": numtrace.library}
    said = run(*command, env=env, cwd=tmp_path).stderr
    [line] = re.findall("numtrace: .*", said)
    name = re.fullmatch(
        r"numtrace: recording to (\S+) \(compare: numtrace diff BASELINE.h5 \1\)", line
    )[1]
    assert "Traceback" not in said
    assert numtrace.diff(name, name).verdict == "identical"
    for rank in range(2):
        ops = read_operators(name, rank)
        assert ops.where(kind="collective")[0].name == "c10d::barrier"
        assert all(value.fingerprint for op in ops.named("addmm") for value in op.outputs)
        assert len(ops.named("addmm")) == 4


def test_a_worker_thread_is_recorded_while_the_main_thread_waits(record):
    trace = record("worker_thread")
    total = read_operators(trace).named("sum").only.outputs[0]
    assert total.fingerprint.sum == float(trace.stdout)


@slow
def test_a_worker_that_cannot_be_followed_is_declared(numtrace, torch_env, tmp_path):
    command = torch_env(CUDA_TORCH).python(WORKLOADS / "worker_thread.py", "profiled")
    trace = record_late(numtrace, command, tmp_path / "a.h5", fake_gpu())
    diff = numtrace.diff(trace, trace)
    assert diff.verdict == "inconclusive"
    for text in (trace.stderr, diff.text):
        assert "a thread used the GPU before" in text


@slow
def test_a_fault_in_the_partial_sums_of_a_workspace_is_the_kernels(numtrace, record):
    faulty = record("layer_norm", "compile", fault="native_layer_norm_backward")
    finding = numtrace.diff(record("layer_norm", "compile"), faulty).findings[0]
    assert re.fullmatch("triton_.*native_layer_norm_backward.*", finding["kernels"][0])
    assert finding["ops"][0] == "aten::native_layer_norm_backward"
    assert (finding["modules"], finding["phase"]) == (["1"], "backward")


@slow
def test_a_kernel_that_writes_elsewhere_is_no_match(numtrace, torch_env, tmp_path):
    command = torch_env(CUDA_TORCH).python("address_table.py")
    trace = record_late(numtrace, command, tmp_path / "a.h5", fake_gpu())
    diff = numtrace.diff(trace, trace)
    assert diff.verdict == "inconclusive"
    assert "writes to memory that is not among its arguments" in diff.text
    assert read_operators(trace).named("sum").only.inputs[0].fingerprint.sum == 8


@slow
def test_a_launch_that_has_no_values_ends_the_program(torch_env):
    program = "import torch; torch.cuda._sleep(1)"
    done = run(*torch_env(CUDA_TORCH).python("-c", program), env=fake_gpu(), status=VIOLATION)
    assert re.search("no values can be given to .*spin_kernel", done.stderr)
