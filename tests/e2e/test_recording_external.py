"""What is recorded of compiled code that is no operator."""

import pytest
from harness import DEFAULT_TORCH, PROGRAMS, run
from operators import read_operators

UNTRACED = 4
QUICK = ("extension", "through_ctypes", "undeclared", "torchscript")
VERSIONS = [DEFAULT_TORCH, *(pytest.param(v, marks=pytest.mark.slow) for v in ("2.6", "2.13"))]


def maxima(values):
    return [value.fingerprint.max for value in values]


@pytest.fixture(scope="module", params=VERSIONS)
def record(request, numtrace, torch_env, tmp_path_factory):
    torch, folder = torch_env(request.param), tmp_path_factory.mktemp("external")
    (headers,) = torch.prefix.glob("include/python3.*")
    (library,) = torch.prefix.glob("lib/python3.??/site-packages/torch/lib/libc10.so")
    source, built = PROGRAMS / "raw_kernels.c", folder / "raw_kernels.so"
    run(
        "cc", "-shared", "-fPIC", f"-I{headers}", source, "-Wl,--no-as-needed", library, "-o", built
    )

    def recorded(*parts, amount=2):
        command = torch.python("external_code.py", folder, amount, *parts)
        return numtrace.record(command, env={"TORCHINDUCTOR_COMPILE_THREADS": 1})

    return recorded


@pytest.fixture(scope="module")
def recording(record):
    return record(*QUICK)


@pytest.fixture(scope="module")
def ops(recording):
    return read_operators(recording)


@pytest.mark.parametrize(
    ("call", "name", "reader"),
    [("extension", "raw_kernels::poke", "the extension"), ("ctypes", "ctypes::poke", "ctypes")],
)
def test_a_write_through_a_raw_pointer_is_an_operator(ops, call, name, reader):
    op = ops.at(call).only
    assert (op.name, maxima(op.inputs), maxima(op.outputs)) == (name, [1, 0], [3])
    (read,) = ops.at(f"after {reader}").only.inputs
    assert (read.fingerprint.max, read.writers, ops.process.gaps) == (3, [op], [])


def test_the_operators_that_an_extension_runs_are_recorded_too(ops):
    assert ops.at("only operators").names == ["neg"]
    neg, own, relu = ops.at("between operators")
    assert (own.name, maxima(own.outputs)) == ("raw_kernels::between_operators", [10])
    assert (own.inputs[-1].writers, relu.inputs[0].writers) == ([neg], [own])


def test_a_custom_operator_need_not_declare_what_it_writes(ops):
    op = ops.at("undeclared").only
    assert [(v.name, v.fingerprint.max) for v in op.outputs] == [("", 2), ("counter", 2)]
    assert ops.at("after the custom operator").only.inputs[0].writers == [op]


def test_a_custom_operator_that_is_registered_for_no_device_is_recorded(ops):
    op = ops.at("for any device").only
    assert (op.name, maxima(op.outputs)) == ("test::poke", [2])


def test_torchscripts_fused_kernels_lie_between_its_operators(ops):
    script = ops.at("script")
    assert script.names == ["cumsum", "fused_mul_add", "cumsum", "fused_neg_mul"]
    assert [maxima(op.outputs) for op in script] == [[4], [9], [24], [-9]]
    assert (script[1].inputs[-1].writers, script[2].inputs[0].writers) == ([script[0]], [script[1]])


def test_each_kernel_that_writes_another_value_is_blamed(numtrace, record, recording):
    diff = numtrace.diff(recording, record(*QUICK, amount=5))
    blamed = sorted(op for finding in diff.findings for op in finding["ops"])
    assert blamed == ["ctypes::poke", "raw_kernels::poke", "test::count"]


def test_a_fused_kernel_in_torchscripts_backward_is_a_gap(record):
    process = read_operators(record("torchscript_training")).process
    (gap,) = process.gaps
    assert (gap.kind, "TorchScript" in process.strings[gap.reason]) == (UNTRACED, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "name"), [("cpp_wrapper", "inductor_cpp_wrapper"), ("aotinductor", "aotinductor")]
)
def test_a_graph_in_cpp_is_one_operator(record, part, name):
    ops = read_operators(record(part))
    first, second = ops.named(name)
    assert (first.kind, ops.process.gaps) == ("fused", [])
    assert (sorted(maxima(second.inputs)), maxima(second.outputs)) == ([1, 2], [4, 2])
    assert [op.inputs[0].writers for op in ops.at("after the graph")] == [[second]] * 2


@pytest.mark.slow
def test_a_pybind11_extension(record):
    ops = read_operators(record("pybind"))
    (gap,) = ops.process.gaps
    assert (gap.kind, maxima(ops.at("gradient").only.inputs)) == (UNTRACED, [7])
    calls = ops.at("pybind").where(phase="setup")
    assert [(op.name, op.outputs[0].fingerprint.sum) for op in calls] == [
        ("aten::zeros", 0),
        ("kernels::positives", 4),
        ("aten::mul", 4),
        ("aten::sum", 2),
        ("kernels::fill", 10),
        ("inferred::fill", 10),
    ]
