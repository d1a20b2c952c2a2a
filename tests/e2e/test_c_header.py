import struct

import pytest
from harness import BUILD, PROGRAMS, run
from stand_in import PROGRAM, needs_stand_in, variables
from traces import PHASES, operator_names, read_process

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    def build(compiler, *flags):
        program = tmp_path_factory.mktemp("marked") / "marked"
        source = PROGRAMS / "marked.c"
        done = run(compiler, *STRICT, *flags, f"-I{BUILD}/include", source, "-lm", "-o", program)
        assert not done.stderr
        return program

    return build


@pytest.fixture(scope="module")
def plain(build):
    return build("gcc", "-std=c99", "-O2")


@pytest.fixture(scope="module")
def trace(numtrace, plain):
    return numtrace.record([plain])


def test_marks_give_names_steps_phases_and_lines(trace):
    process = read_process(trace)
    rows = [(process.strings[op.name], op.step, PHASES[op.phase]) for op in process.operators]
    assert rows == [
        ("load", 0, "setup"),
        ("scale", 0, "forward"),
        ("sum", 0, "backward"),
        ("scale", 1, "forward"),
        ("sum", 1, "backward"),
    ]
    scale = process.operators[1]
    assert process.strings[scale.arguments] == '{"factor":2}'
    line = process.scopes[scale.scope].line
    assert "NUMTRACE_" in (PROGRAMS / "marked.c").read_text().splitlines()[line - 1]


def test_inputs_are_read_before_and_outputs_after_an_early_return(numtrace, plain):
    process = read_process(numtrace.record([plain], "--snapshot", "op=scale,step=0"))
    before, after = (array.tolist() for array in process.snapshots.values())
    assert before == [[1, 2], [3, 4], [5, 6]]
    assert after == [[2, 4], [6, 8], [10, 12]]


def test_a_slice_is_linked_to_the_kernel_that_wrote_its_buffer(trace):
    process = read_process(trace)
    read = process.values[process.operators[2].first_value]
    (writer,) = process.writers[read.first_writer :][: read.writer_count]
    assert process.values[writer.value].op == 1


@pytest.mark.parametrize("flags", [[], ["-static"], ["-DNUMTRACE_DISABLE"]], ids=str)
def test_an_untraced_program_evaluates_no_operand(build, flags):
    assert run(build("gcc", *flags)).stdout == "total 72, evaluated 0\n"


@pytest.mark.parametrize(
    "command",
    [["g++", "-xc++", "-std=c++11", "-O2"], ["gcc", "-no-pie", "-fno-pie"], ["gcc", "-Ofast"]],
    ids=" ".join,
)
def test_every_build_records_the_same_bits(numtrace, build, trace, command):
    other = numtrace.record([build(*command)])
    assert numtrace.diff(trace, other).verdict == "identical"


def test_ofast_hides_neither_nan_nor_subnormals(numtrace, build):
    process = read_process(numtrace.record([build("gcc", "-Ofast")]))
    odd = process.fingerprints[process.values[1].fingerprint]
    (smallest_subnormal,) = struct.unpack("<f", b"\1\0\0\0")
    assert (odd.nan_count, odd.neg_inf_count) == (1, 1)
    assert odd.min_magnitude == smallest_subnormal


@pytest.mark.parametrize("recording", ["-g", "-frecord-gcc-switches"])
def test_the_manifest_has_the_mode_and_the_flags(numtrace, build, trace, recording):
    fast = numtrace.record([build("gcc", "-Ofast", "-DPASSWORD=hidden", recording)])
    manifest = read_process(fast).info["manifest"]
    assert manifest["compiler"].startswith("gcc ")
    assert "-Ofast" in manifest["compiler.flags"].split()
    assert ";" not in manifest["compiler.flags"]
    assert "hidden" not in str(manifest)
    assert manifest["float_mode"] == "flush-to-zero, denormals-are-zero"
    manifest = read_process(trace).info["manifest"]
    assert manifest["float_mode"] == "default"
    assert "compiler.flags" not in manifest


def test_steps_can_be_selected(numtrace, plain):
    process = read_process(numtrace.record([plain, "4"], "--steps", "2"))
    assert [op.step for op in process.operators] == [2, 2]


def test_a_shorter_run_is_no_match(numtrace, plain, trace):
    assert numtrace.diff(trace, numtrace.record([plain, "3"])).verdict == "inconclusive"


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "CUDA_INJECTION64_PATH"])
def test_either_variable_is_enough(numtrace, plain, trace, tmp_path, variable):
    run(plain, env={variable: numtrace.library, "NUMTRACE_OUT": tmp_path / "run.h5"})
    assert numtrace.diff(trace, tmp_path / "run.h5").verdict == "identical"


def test_a_negative_size_stops_the_recording_and_not_the_program(numtrace, plain, trace):
    bad = numtrace.record([plain, "-2"])
    assert bad.stdout.startswith("total 18")
    assert "the mark scale gives values an impossible size" in bad.stderr
    assert numtrace.diff(trace, bad).verdict == "inconclusive"


@pytest.fixture(scope="module")
def build_cpp(tmp_path_factory):
    def build(*flags):
        binary = tmp_path_factory.mktemp("marked") / "marked"
        run("g++", *flags, f"-I{BUILD}/include", PROGRAMS / "marked_flow.cpp", "-o", binary)
        return binary

    return build


def test_marks_nest_and_survive_exceptions_threads_and_forks(numtrace, build_cpp):
    trace = numtrace.record([build_cpp("-pthread")])
    assert operator_names(trace, 0) == ["inner", "outer", "inner", "outer", "forks"]
    assert operator_names(trace, 1) == ["inner", "outer"]
    assert "7 operators" in numtrace("show", trace).stdout


@pytest.mark.slow
def test_a_marked_extension_is_blamed_within_its_torch_module(numtrace, build_cpp, torch):
    command = torch.python("marked_extension.py", build_cpp("-shared", "-fPIC"))
    faulty = numtrace.record(command, env={"OFF_BY_ONE": 1})
    (finding,) = numtrace.diff(numtrace.record(command), faulty).findings
    assert (finding["ops"], finding["modules"]) == (["extension"], ["1"])


@pytest.fixture(scope="module")
def cuda_trace(numtrace):
    return numtrace.record([PROGRAM, "marked"], env=variables())


@needs_stand_in
def test_a_cuda_mark_holds_its_launch_and_names_a_faulty_one(numtrace, cuda_trace):
    faulty = numtrace.record([PROGRAM, "marked"], env=variables(fault="shift:1"))
    (finding,) = numtrace.diff(cuda_trace, faulty).findings
    assert (finding["ops"], finding["step"], finding["range"]) == (["shift"], 1, "layer")
    assert "shift(float*, float*, float, int)" in finding["kernels"]
    assert numtrace.diff(cuda_trace, cuda_trace).verdict == "identical"


@needs_stand_in
def test_cuda_marks_are_recorded_at_each_replay_of_a_graph(numtrace, cuda_trace):
    replayed = numtrace.record([PROGRAM, "marked_graph"], env=variables())
    diff = numtrace.diff(cuda_trace, replayed)
    assert diff.verdict == "identical"
    assert "run B replayed CUDA graphs and run A did not" in diff.text
