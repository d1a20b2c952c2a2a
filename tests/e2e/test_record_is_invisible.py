"""A command behaves under `record` as it does without it."""

import os
import signal
import sys

import pytest
from harness import PROGRAMS, run, start
from traces import read_info


def to_record_alone(job, number):
    job.send_signal(number)


def to_the_group(job, number):
    os.killpg(job.pid, number)


def to_each_process(job, number):
    """As Slurm and systemd do."""
    for pid in run("pgrep", "-g", job.pid).stdout.split()[::-1]:
        os.kill(int(pid), number)


def by_name(job, number):
    run("pkill", f"-{int(number)}", "-g", job.pid, "numtrace")


@pytest.mark.parametrize("send", [to_record_alone, to_the_group, to_each_process, by_name])
def test_each_signal_arrives_once(numtrace, tmp_path, send):
    record = [numtrace.binary, "record", "-o", tmp_path / "run.h5"]
    with start(*record, sys.executable, PROGRAMS / "count_signals.py", process_group=0) as job:
        job.stdout.readline()
        for number in (signal.SIGRTMIN, signal.SIGTERM, signal.SIGXCPU, signal.SIGALRM):
            send(job, number)
            assert job.stdout.readline() == number.name + "\n"
        # It passes this one on last, so a second copy of any other would come before it.
        job.send_signal(signal.SIGWINCH)
        assert (job.stdout.read(), job.wait()) == ("", 0)


def test_the_command_inherits_blocked_and_ignored_signals(numtrace):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    command = ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]
    traced = numtrace.record(command, preexec_fn=prepare)
    assert traced.stdout == run(*command, preexec_fn=prepare).stdout


def test_a_closed_pipe_costs_neither_the_status_nor_the_trace(numtrace, tmp_path):
    record = [numtrace.binary, "record", "-o", tmp_path / "run.h5"]
    with start(*record, "sh", "-c", "cat; exit 5") as job:
        job.stderr.close()
        job.stdin.close()
        assert job.wait() == 5
    assert read_info(tmp_path / "run.h5")["ending"] == "exited with status 5"


def test_a_reader_sees_the_command_close_its_output(numtrace, tmp_path):
    record = [numtrace.binary, "record", "-o", tmp_path / "run.h5"]
    with start(*record, "sh", "-c", "echo done; exec >&-; read line") as job:
        assert job.stdout.read() == "done\n"
        assert job.poll() is None


@pytest.mark.parametrize("name", ["./job", "job"])
def test_a_script_needs_no_first_line(numtrace, tmp_path, name):
    (tmp_path / "job").write_text('echo "ran with $1"')
    (tmp_path / "job").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert numtrace.record([name, "a b"], cwd=tmp_path, env=path).stdout == "ran with a b\n"
