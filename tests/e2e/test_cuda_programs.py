"""Programs without PyTorch, on the stand-in driver."""

import functools
import shutil
from pathlib import Path

import pytest
from harness import BUILD, run
from operators import contents, read_operators
from stand_in import FOLDER, PROGRAM, VIOLATION, needs_stand_in, record_late, variables
from traces import read_process

pytestmark = needs_stand_in

SCALE = "scale(float*, float const*, float, int)"
SHIFT = "shift(float*, float*, float, int)"
READ, LOST = 1, 3


@pytest.fixture(scope="module")
def record(numtrace):
    @functools.cache
    def recording(scenario, fault=None, buffers="auto", switches="", rerun=False):
        flags = ["--cuda-buffers", buffers] if buffers else []
        env = variables(switches + (",callback_launches" if buffers else ""), fault)
        return numtrace.record([PROGRAM, scenario], *flags, env=env)

    return recording


def launches(process):
    return [process.strings[launch.name] for launch in process.launches]


def gaps(process):
    return " ".join(process.strings[gap.reason] for gap in process.gaps)


def roles(process, op):
    values = process.values[op.first_value :][: op.input_count + op.output_count]
    return [("in", "out")[value.role] + " " + process.strings[value.name] for value in values]


def test_the_injection_variable_alone_records_launches_and_ranges(numtrace, tmp_path):
    command = [PROGRAM, "eager"]
    trace = record_late(numtrace, command, tmp_path / "a.h5", variables())
    process = read_process(trace.path)
    assert trace.stderr == ""
    assert launches(process) == ["cuMemcpyHtoD", *[SCALE, SHIFT, SCALE] * 5, "cuMemcpyDtoH"]
    first, second = process.launches[1:3]
    assert (first.grid_x, first.block_x) == (36, 256)
    assert first.stream != second.stream
    ranges = [process.strings[process.scopes[op.scope].range] for op in process.operators]
    assert ranges[:3] == ["", "solve", "solve/middle"]
    assert "5 of 17 operators" in numtrace("show", trace, "--select", "range=middle").stdout
    assert numtrace.diff(trace, trace).verdict == "inconclusive"


def test_preloading_alone_reaches_the_driver(numtrace, tmp_path):
    out = tmp_path / "a.h5"
    run(PROGRAM, "eager", env={"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": out, **variables()})
    numtrace("show", out)
    assert launches(read_process(out)).count(SHIFT) == 5


@pytest.mark.parametrize("switches", ["", "no_symbols"])
def test_every_way_to_launch_is_understood(record, switches):
    process = read_process(record("variants", switches=switches).path)
    names = ["packed(MapArguments)", "cuMemsetD8Async", "untyped", "cuMemcpyDtoDAsync"]
    assert launches(process)[1:5] == names
    packed, memset = process.launches[1:3]
    assert (packed.grid_x, packed.grid_y, packed.shared_bytes, memset.bytes) == (7, 2, 128, 400)
    assert roles(process, process.operators[1]) == ["in arg0", "out arg0"]
    assert process.launches[3].stream == process.launches[4].stream != process.launches[0].stream


def test_written_buffers_are_told_from_read_ones(record):
    process = read_process(record("eager").path)
    assert roles(process, process.operators[2]) == ["in arg1", "out arg0"]
    assert roles(process, process.operators[5]) == ["in arg0", "in arg1", "out arg0"]


@pytest.mark.parametrize(
    "scenario", ["eager", "variants", "graph", "graph_update", "collective", "reset", "forked"]
)
def test_tracing_changes_nothing_and_a_rerun_is_identical(numtrace, record, scenario):
    first, second = record(scenario), record(scenario, rerun=True)
    assert first.stdout == run(PROGRAM, scenario, env=variables()).stdout
    assert "incomplete" not in first.stderr
    assert numtrace.diff(first, second).verdict == "identical"


def test_a_launch_belongs_to_its_thread_whichever_receives_its_results(record):
    assert {op.thread for op in read_process(record("graph").path).operators} == {0}


def test_rounding_is_not_blamed(numtrace, record):
    assert numtrace.diff(record("eager"), record("eager", "rounding")).verdict == "rounding"


@pytest.mark.parametrize(
    ("scenario", "run_number", "replay"),
    [("eager", 3, None), ("graph", 99, 99), ("graph_update", 4, 4)],
)
def test_a_planted_fault_is_localised(numtrace, record, scenario, run_number, replay):
    diff = numtrace.diff(record(scenario), record(scenario, f"shift:{run_number}"))
    assert diff.verdict == "diverged"
    [finding] = diff.findings
    assert (finding["kind"], finding["ops"]) == ("introduced", [SHIFT])
    assert finding.get("replay") == replay
    assert "middle" in diff.text


def test_untyped_buffers_are_compared_as_bits_or_as_the_option_says(numtrace, record):
    bits = numtrace.diff(record("variants"), record("variants", "untyped:0"))
    assert bits.findings[0]["ops"] == ["untyped"]
    assert "bits" in bits.text
    typed = [record("variants", fault, buffers="float32") for fault in (None, "rounding")]
    assert numtrace.diff(*typed).verdict == "rounding"


@pytest.mark.parametrize("scenario", ["no_wait", "quick_exit", "mapped"])
def test_nothing_is_lost_or_misread(record, scenario):
    process = read_process(record(scenario).path)
    statuses = {value.status for value in process.values}
    assert READ in statuses
    assert LOST not in statuses
    assert not process.gaps


@pytest.mark.parametrize(
    ("scenario", "switches", "reason"),
    [
        ("trap", "", "fatal error"),
        ("flood", "hold_results", "faster than they were read"),
        ("eager", "no_memory", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("graph_freed", "", "after its memory was freed"),
        ("graph_as_child", "", "built by hand"),
        ("graph_edited", "", "edited"),
    ],
)
def test_what_is_missing_is_declared_and_is_no_match(numtrace, record, scenario, switches, reason):
    trace = record(scenario, switches=switches)
    assert trace.stdout == run(PROGRAM, scenario, env=variables()).stdout
    assert reason in gaps(read_process(trace.path))
    assert numtrace.diff(trace, trace).verdict == "inconclusive"


def test_results_from_before_a_fatal_error_are_kept(record):
    process = read_process(record("trap").path)
    assert {value.status for value in process.values if 1 <= value.op <= 3} == {READ}


def test_a_graph_may_free_memory_that_it_has_allocated(record):
    freeing = record("marked_graph_frees", buffers=None)
    assert not read_process(freeing.path).gaps
    usual = record("marked_graph", buffers=None)
    assert contents(read_operators(freeing)) == contents(read_operators(usual))


def test_blackwell_gets_machine_code_of_its_own(numtrace, record):
    """The stand-in refuses an image that has none for its device."""
    if not (BUILD / "inject/cuda/blackwell.fatbin").exists():
        pytest.skip("built with an nvcc that is older than Blackwell")
    assert (
        numtrace.diff(record("eager"), record("eager", switches="blackwell")).verdict == "identical"
    )


def test_the_cupti_of_an_environment_is_preferred_before_anything_has_loaded_it(numtrace, tmp_path):
    wheel = tmp_path / "lib/python3.12/site-packages/nvidia/cuda_cupti/lib"
    for folder, file in {wheel: FOLDER / "libcupti.so.12", tmp_path / "bin": PROGRAM}.items():
        folder.mkdir(parents=True)
        shutil.copy(file, folder)
    command = [tmp_path / "bin" / PROGRAM.name, "eager"]
    trace = record_late(numtrace, command, tmp_path / "a.h5", variables() | {"LD_DEBUG": "files"})
    started = [line.split()[-1] for line in trace.stderr.splitlines() if "calling init" in line]
    [cupti] = (Path(path) for path in started if "libcupti" in path)
    assert cupti.resolve().parent == wheel.resolve()


def test_another_subscriber_is_named(numtrace, tmp_path):
    env = {"CUDA_INJECTION64_PATH": numtrace.library, **variables("cupti_taken")}
    assert "another tool" in run(PROGRAM, "eager", env=env, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("scenario", "rule"),
    [
        ("allocate_in_capture", "cuMemAlloc was called during a capture"),
        ("wait_in_capture", "synchronised during its capture"),
        ("load_in_collective", "while a collective was blocked"),
        ("wait_in_collective", "behind a blocked collective"),
    ],
)
def test_the_stand_in_catches_a_violation(scenario, rule):
    assert rule in run(PROGRAM, scenario, env=variables(), status=VIOLATION).stderr


def test_the_stand_in_catches_launches_from_callbacks(numtrace):
    command = [PROGRAM, "eager"]
    trace = numtrace.record(command, "--cuda-buffers", "auto", env=variables(), status=VIOLATION)
    assert "from an API callback" in trace.stderr
