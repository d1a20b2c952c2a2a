"""However a run ends, what it finished is in the trace, and the trace says how it ended."""

import resource
import signal

import pytest
from harness import run, start
from traces import additions_by_process, read_info, read_process

LOST_GAP = 5


def lost_reasons(trace):
    process = read_process(trace)
    return [process.strings[gap.reason] for gap in process.gaps if gap.kind == LOST_GAP]


@pytest.fixture(scope="module")
def whole(numtrace, torch):
    return numtrace.record(torch.python("count_up.py", 20))


def test_kill_at_fifty_moments_loses_no_finished_operator(numtrace, torch, tmp_path):
    env = {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": "parent.h5"}
    rounds = run(*torch.python("killed_at_random.py", 50), env=env, cwd=tmp_path).stdout
    assert len(rounds.splitlines()) == 50
    for name, victims, finished in map(str.split, rounds.splitlines()):
        numtrace("show", tmp_path / name)  # Waits for the collector, or does its work.
        assert additions_by_process(tmp_path / name)[0] - int(finished) in (0, 1), name
        assert read_info(tmp_path / name)["finished"] == (victims == "collector"), name
        assert lost_reasons(tmp_path / name) == []


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("exception", 1, "exited with status 1"),
        ("os._exit", 3, "exited with status 3"),
        ("segfault", 139, "was killed by SIGSEGV"),
        ("kill", 137, "was killed by SIGKILL"),
    ],
)
def test_a_run_that_dies_is_kept_and_is_no_match(numtrace, torch, whole, ending, status, said):
    trace = numtrace.record(torch.python("count_up.py", 20, ending), status=status)
    assert additions_by_process(trace) == [20]
    assert read_info(trace)["ending"] == read_process(trace).info["ending"] == said
    result = numtrace.diff(whole, trace)
    assert (result.verdict, result.status) == ("inconclusive", 2)
    assert result.report["coverage"]["b"]["compared"] >= 20


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_record_reaches_the_program(numtrace, torch, tmp_path, number):
    trace, command = tmp_path / "run.h5", torch.python("count_up.py", 20, "signal")

    def restore():  # Under a shell's `&`, SIGINT is ignored.
        signal.signal(number, signal.SIG_DFL)

    with start(numtrace.binary, "record", "-o", trace, *command, preexec_fn=restore) as job:
        assert [job.stdout.readline(), job.stdout.readline()] == ["1280\n", "waiting\n"]
        job.send_signal(number)
        assert job.wait() == 128 + number
    assert additions_by_process(trace) == [20]
    assert read_info(trace)["ending"] == f"was killed by {number.name}"


def test_killing_record_itself_leaves_the_program_and_its_spool(numtrace, torch, tmp_path):
    trace, command = tmp_path / "run.h5", torch.python("count_up.py", 20, "stdin")
    with start(numtrace.binary, "record", "-o", trace, *command) as job:
        assert job.stdout.readline() == "1280\n"
        job.kill()
        job.communicate()
    numtrace("show", trace)
    assert additions_by_process(trace) == [20]
    assert read_info(trace)["finished"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_is_a_process_of_its_own(numtrace, torch, method):
    trace = numtrace.record(torch.python("count_up.py", 20, method))
    assert additions_by_process(trace) == [20, 7]
    assert read_info(trace)["finished"]


def check_cut_short(numtrace, trace, stdout, stderr, reason):
    assert stdout == f"{64 * 20000}\n"
    assert stderr.count("recording stopped") == 1
    assert 0 < additions_by_process(trace)[0] < 20000
    (said,) = lost_reasons(trace)
    assert reason in said
    assert numtrace.diff(trace, trace).verdict == "inconclusive"


def test_a_spent_budget_stops_only_the_recording(numtrace, torch):
    trace = numtrace.record(torch.python("count_up.py", 20000), "--max-size", "200K")
    check_cut_short(numtrace, trace, trace.stdout, trace.stderr, "--max-size")


def test_a_limit_on_file_size_stops_only_the_recording(numtrace, torch):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    trace = numtrace.record(torch.python("count_up.py", 20000), preexec_fn=limit)
    check_cut_short(numtrace, trace, trace.stdout, trace.stderr, "File too large")


def test_a_full_disk_stops_only_the_recording(numtrace, torch, tmp_path):
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=3m none disk && "$@" && cp -r disk/. .'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if run(*on_small_disk, "true", cwd=tmp_path, status=None).returncode != 0:
        pytest.skip("a private tmpfs cannot be mounted here")
    record = [numtrace.binary, "record", "-o", "disk/run.h5"]
    done = run(*on_small_disk, *record, *torch.python("count_up.py", 20000), cwd=tmp_path)
    check_cut_short(numtrace, tmp_path / "run.h5", done.stdout, done.stderr, "disk")


def test_two_jobs_with_one_path_do_not_mix(numtrace, torch, tmp_path):
    record = [numtrace.binary, "record", "-o", tmp_path / "run.h5"]
    jobs = [start(*record, *torch.python("count_up.py", times, "stdin")) for times in (3, 5)]
    for job in jobs:
        job.stdout.readline()
    said = [job.communicate()[1] for job in jobs]
    (spare,) = tmp_path.glob("run-*.h5")
    assert (additions_by_process(tmp_path / "run.h5"), additions_by_process(spare)) == ([3], [5])
    assert spare.name in said[1]
