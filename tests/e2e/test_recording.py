"""What is recorded of eager PyTorch."""

import pytest
from harness import run
from operators import RANDOM, THREW, contents, read_operators
from traces import read_info


@pytest.fixture(scope="module")
def recording(numtrace, torch):
    return numtrace.record(
        torch.python("tour.py"), "--snapshot", "op=sum", "--samples", 2, env={"MALLOC_PERTURB_": 85}
    )


@pytest.fixture(scope="module")
def ops(recording):
    return read_operators(recording)


def names(values):
    return [value.name for value in values]


def test_scalar_arguments_are_recorded_by_name(ops):
    assert ops.at("transposed sum").only.arguments == {
        "dim": [0],
        "keepdim": True,
        "dtype": "float64",
    }
    assert ops.at("clamp").only.arguments == {"min": "-inf", "max": 1e-30}
    assert ops.at("clone").only.arguments == {"memory_format": "contiguous_format"}
    assert ops.at("gelu").only.arguments == {"approximate": "tanh"}


def test_a_view_is_read_in_logical_order_and_traced_to_its_writer(ops):
    (transposed,) = ops.at("transposed sum").only.inputs
    assert (transposed.sizes, transposed.strides) == ([3, 2], [1, 3])
    assert transposed.fingerprint.sketch[:6] == [1, 4, 2, 5, 3, 6]
    assert transposed.snapshot.tolist() == [[1, 4], [2, 5], [3, 6]]
    assert transposed.writers == [ops.at("literal").named("lift_fresh").only]


def test_python_numbers_are_inputs_without_writers(ops):
    assert ops.at("number").names == ["mul", "max", "_local_scalar_dense"]
    number = ops.at("number")[0].inputs[1]
    assert (number.name, number.sizes, number.writers) == ("other", [], [])
    assert number.fingerprint.sum == 2.5
    assert ops.at("equal").names == ["equal"]


def test_what_computes_nothing_is_left_out(ops):
    assert ops.at("views") == ops.at("meta") == []


def test_sparse_tensors_are_skipped_with_a_reason(ops):
    to_dense = ops.at("sparse")[-1]
    assert "not a strided tensor" in to_dense.inputs[0].reason
    assert to_dense.outputs[0].fingerprint.sum == 42


def test_an_operator_that_throws_is_marked(ops):
    assert ops.at("throws").only.flags == THREW


def test_a_tensor_changed_in_place_is_an_input_and_an_output(ops):
    op = ops.at("in place").only
    assert (op.inputs[0].name, op.inputs[0].fingerprint.sum) == ("self", 4)
    assert [(v.name, v.fingerprint.sum) for v in op.outputs] == [("self", 12)]
    foreach = ops.at("foreach").named("_foreach_add_").only
    assert [v.fingerprint.sum for v in foreach.inputs + foreach.outputs] == [12, 12, 16, 16]


def test_destinations_are_outputs_only(ops):
    out, copy = ops.at("out").only, ops.at("copy").only
    assert (names(out.inputs), names(out.outputs)) == (["self", "other"], ["out"])
    assert out.outputs[0].fingerprint.sum == 24
    assert (names(copy.inputs), names(copy.outputs)) == (["src"], ["self"])


def test_running_statistics_are_outputs(ops):
    outputs = ops.at("batch norm").named("native_batch_norm").only.outputs
    assert names(outputs[:2]) == ["running_mean", "running_var"]
    assert outputs[0].fingerprint.max == pytest.approx(0.4)


def test_writers_are_tracked_by_byte_range(ops):
    first, second = ops.at("first slot")[-1], ops.at("second slot")[-1]
    assert ops.at("both slots").only.inputs[0].writers == [second, first]
    assert ops.at("one slot").only.inputs[0].writers == [first]


def test_memory_changed_out_of_sight_is_read_again_and_has_no_writer(ops):
    inputs = [op.inputs[0] for op in ops.at("after an unseen write")]
    assert [(value.fingerprint.max, value.writers) for value in inputs] == [(3, [])] * 3
    (gap,) = ops.process.gaps
    assert "data_ptr()" in ops.process.strings[gap.reason]
    assert ops[gap.before_op] is ops.at("after an unseen write")[-1]


def test_uninitialised_memory_is_skipped_until_it_is_used(ops):
    assert "uninitialised" in ops.at("partly filled")[-1].outputs[0].reason
    assert ops.at("filled").only.inputs[0].fingerprint.sum == 200
    assert "uninitialised" in ops.at("ctc").named("_ctc_loss").only.outputs[1].reason


def test_a_rerun_is_the_same_whatever_fresh_memory_holds(numtrace, torch, ops):
    rerun = numtrace.record(torch.python("tour.py"), "--samples", 2, env={"MALLOC_PERTURB_": 170})
    assert contents(read_operators(rerun)) == contents(ops)


@pytest.mark.parametrize(
    ("choice", "rivals"), [("argmax", [[7, 3], [9, 8.5]]), ("topk", [[3, 1], [8.5, 2]])]
)
def test_a_choice_has_the_scores_that_decided_it(ops, choice, rivals):
    top_two = ops.at(choice).only.outputs[-1]
    assert (top_two.name, top_two.sizes) == ("top_two", [2, 2])
    assert top_two.fingerprint.sketch[:4] == [*rivals[0], *rivals[1]]


def test_only_operators_that_can_draw_numbers_are_random(ops):
    assert ops.at("randn").only.flags == RANDOM
    attention = ops.at("attention").only
    assert (attention.name, attention.flags) == (
        "aten::_scaled_dot_product_flash_attention_for_cpu",
        0,
    )


def test_settings_follow_the_program(ops):
    assert ops.at("autocast").names[-2:] == ["_to_copy", "mm"]
    cast, changed = ops.at("autocast")[-1].settings, ops.at("changed settings").only.settings
    assert (cast["autocast"], cast["deterministic"], cast["flush_denormal"]) == (
        "bfloat16",
        False,
        False,
    )
    assert (changed["autocast"], changed["deterministic"], changed["flush_denormal"]) == (
        None,
        True,
        True,
    )


def test_backward_on_another_thread_is_linked_to_its_forward(ops):
    sine, cosine = ops.named("sin").only, ops.named("cos").only
    assert (cosine.forward, cosine.source, cosine.phase) == (sine, sine.source, "backward")
    assert cosine.thread != sine.thread


def test_a_final_callback_on_the_engines_thread_is_part_of_backward(ops):
    callback = ops.named("sinc").only
    assert (callback.phase, callback.thread != ops[0].thread) == ("backward", True)


def test_a_thread_without_python_is_recorded(ops):
    assert [op.outputs[0].fingerprint.pos_inf_count for op in ops.named("erfinv")] == [0, 2]
    assert names(ops.named("erfinv")[-1].inputs) == ["self"]


def test_data_loader_workers_leave_nothing(recording, ops):
    assert read_info(recording)["process_count"] == 1
    assert ops.named("exp2") == []
    batches = [op.inputs[0] for op in ops.at("batch").named("sum")]
    assert [(batch.fingerprint.sum, batch.writers) for batch in batches] == [(6, [])] * 2


def test_the_manifest_describes_the_process(ops):
    manifest = ops.process.info["manifest"]
    assert manifest["torch"].startswith("2.")
    assert (manifest["torch.threads"], manifest["float_mode"]) == ("1", "default")
    assert manifest["cpu"] and manifest["numpy"]


def test_the_library_needs_only_glibc_and_exports_only_entry_points(numtrace):
    dynamic = run("readelf", "--dynamic", numtrace.library).stdout.splitlines()
    needed = {line.split("[")[1].split(".so")[0] for line in dynamic if "(NEEDED)" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
    }
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", numtrace.library)
    assert all(
        name.startswith(("InitializeInjection", "numtrace_", "_exit"))
        for name in exported.stdout.split()
    )


def test_programs_without_tensor_work_leave_no_mark(numtrace, torch, tmp_path):
    preloaded = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": tmp_path / "run.h5"}
    for command in (["true"], torch.python("-c", "import torch; torch.empty(3).view(1, 3)")):
        done = run(*command, env=preloaded, cwd=tmp_path)
        assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])


def test_a_late_start_is_a_declared_gap(numtrace, torch):
    program = (
        "import ctypes, torch; x = torch.ones(2); "
        f"ctypes.CDLL('{numtrace.library}').InitializeInjection(); print(end=''); x.neg()"
    )
    ops = read_operators(numtrace.record(["env", "-u", "LD_PRELOAD", *torch.python("-c", program)]))
    late_start = 1
    assert (ops.names, ops.process.gaps[0].kind) == (["neg"], late_start)


def test_a_failed_self_check_records_no_guess(numtrace, torch):
    # This torch reports dispatch keys that its tensors do not hold.
    program = """
import sys
def mislead(event, arguments):
    if event == "import" and arguments[0] == "torch.nn":
        core = sys.modules["torch._C"]
        core._dispatch_keys = lambda tensor: core.DispatchKeySet(core.DispatchKey.XLA)
sys.addaudithook(mislead)
import torch
print(torch.ones(2).sum().item())
"""
    recording = numtrace.record(torch.python("-c", program))
    assert recording.stdout == "2.0\n"
    assert "self-check failed" in recording.stderr
    assert "self-check failed" in read_info(recording)["why_empty"]
