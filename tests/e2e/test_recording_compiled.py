"""What is recorded of torch.compile."""

from pathlib import Path

import pytest
from operators import COMPILED, contents, read_operators


def record(numtrace, torch, what, *flags):
    env = {"TORCHINDUCTOR_COMPILE_THREADS": 1}
    return numtrace.record(torch.python("compiled_training.py", what), *flags, env=env)


@pytest.fixture(scope="module")
def eager(numtrace, torch):
    return read_operators(record(numtrace, torch, "nothing"))


@pytest.fixture(scope="module")
def blocks(numtrace, torch):
    return read_operators(record(numtrace, torch, "blocks"))


def matrix_products(ops):
    products = (op for op in ops if op.name in ("aten::addmm", "aten::mm"))
    return [(op.step, op.root_calls, op.phase, op.name, op.module, op.source) for op in products]


def optimizer_steps(ops):
    return sorted({(op.step, op.optimizer_steps) for op in ops.where(phase="optimizer")})


def test_extern_calls_are_placed_as_in_eager_even_when_blocks_share_a_graph(eager, blocks):
    assert matrix_products(blocks) == matrix_products(eager)
    assert {op.flags for op in blocks.named("addmm")} == {COMPILED}


def test_a_fused_output_has_the_eager_value_and_its_origins(eager, blocks):
    linear = blocks.where(step=0, phase="forward", module="blocks.1.linear").only
    kernel = blocks[blocks.index(linear) + 1]
    assert (kernel.kind, kernel.inputs[0].writers) == ("fused", [linear])
    assert kernel.name in Path(kernel.detail["source"]).read_text()
    result = max(reversed(kernel.outputs), key=lambda value: value.fingerprint.count)
    assert [(origin.name, origin.module) for origin in result.origins] == [
        ("aten::native_layer_norm", "blocks.1.norm"),
        ("aten::tanh", "blocks.1"),
    ]
    assert result.origins[1].source.endswith("# tanh")
    assert "in_ptr0" in kernel.detail["reads"][result.name]
    expected = eager.where(step=0, phase="forward", module="blocks.1.norm").only.outputs[0]
    assert result.fingerprint.sketch == pytest.approx(expected.fingerprint.sketch, abs=1e-5)


def test_backward_kernels_have_origins_too(blocks):
    outputs = [value for op in blocks.where(kind="fused", phase="backward") for value in op.outputs]
    origins = {(origin.name, origin.module) for value in outputs for origin in value.origins}
    assert {("aten::tanh_backward", "blocks.0"), ("aten::tanh_backward", "blocks.1")} <= origins
    assert all(value.origins and value.fingerprint for value in outputs)


def test_compiling_leaves_nothing(eager, blocks):
    assert contents(blocks.where(phase="setup")) == contents(eager.where(phase="setup"))
    first_call, second_call = (blocks.where(root_calls=n) for n in (1, 2))
    for phase in ("forward", "backward"):
        assert first_call.where(phase=phase).names == second_call.where(phase=phase).names


@pytest.mark.slow
@pytest.mark.parametrize("what", ["model", "broken", "functions"])
@pytest.mark.parametrize("version", ["2.6", "2.7", "2.13"])
def test_places_and_steps_survive_compilation(numtrace, torch_env, version, what):
    eager, compiled = (
        read_operators(record(numtrace, torch_env(version), w)) for w in ("nothing", what)
    )
    assert matrix_products(compiled) == matrix_products(eager)
    assert optimizer_steps(compiled) == optimizer_steps(eager) == [(0, 0), (1, 1), (2, 2)]
    inputs = [value for op in compiled.where(kind="fused") for value in op.inputs]
    given = [value for value in inputs if value.reason != "the kernel itself fills it"]
    assert given and all(value.fingerprint and value.writers for value in given)


@pytest.mark.slow
def test_one_cpp_kernel_has_other_origins_at_each_line(numtrace, torch_env):
    ops = read_operators(record(numtrace, torch_env("2.13"), "model"))
    first, second = ops.where(kind="fused", phase="forward", step=0)
    assert first.name == second.name
    assert (first.module, second.module) == ("blocks.0.norm", "blocks.1.norm")


@pytest.mark.slow
def test_steps_can_be_selected_when_the_optimizer_is_compiled(numtrace, torch):
    whole, some = (
        read_operators(record(numtrace, torch, "functions", *f)) for f in ((), ("--steps", 1))
    )
    assert contents(some) == contents(whole.where(step=1))


@pytest.mark.parametrize(
    "version", ["2.7", *(pytest.param(v, marks=pytest.mark.slow) for v in ("2.6", "pypi-2.11"))]
)
def test_a_triton_kernel_is_recorded_once_with_the_winning_configuration(
    numtrace, torch_env, version
):
    ops = read_operators(numtrace.record(torch_env(version).python("triton_autotuner.py")))
    assert ops.at("launch").names == ["triton_poi_fused_add_0"] * 2
    first, second = ops.where(kind="fused")
    assert first.detail == {
        "source": "kernel.py",
        "config": {"XBLOCK": 256, "num_warps": 4, "num_stages": 1},
    }
    assert first.arguments == {"scale": 0.5}
    assert [(v.name, v.fingerprint.max) for v in second.inputs] == [
        ("in_out_ptr0", 1),
        ("in_ptr0", 1),
        ("in_ptr1", 7),
    ]
    assert [(v.name, v.fingerprint.max) for v in second.outputs] == [
        ("in_out_ptr0", 2),
        ("in_ptr1", 7),
        ("out_ptr0", 1),
    ]
    assert second.inputs[0].writers == [first]


@pytest.mark.slow
def test_one_triton_kernel_has_other_origins_at_each_line(numtrace, torch_env):
    ops = read_operators(numtrace.record(torch_env("pypi-2.11").python("triton_interpreted.py")))
    kernels = ops.where(kind="fused")
    assert kernels[0].name == kernels[1].name
    results = [op.outputs[0].origins[0] for op in kernels]
    assert [(o.name, o.module) for o in results] == [
        ("aten::relu", "1"),
        ("aten::relu", "3"),
        ("aten::mean", "5"),
    ]
    assert kernels[2].outputs[0].fingerprint.sum == pytest.approx(
        kernels[2].inputs[0].fingerprint.sum / 8
    )
