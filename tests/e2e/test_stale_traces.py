"""An older trace is never taken for the new run."""

import re
import shutil

import pytest
from harness import ROOT, run
from traces import additions_by_process, read_info

OLD = ROOT / "tests/fixtures/format-1.h5"


@pytest.fixture
def out(tmp_path):
    return shutil.copy(OLD, tmp_path / "run.h5")


def variables(numtrace, out, **more):
    return {"LD_PRELOAD": numtrace.library, "NUMTRACE_OUT": out, **more}


@pytest.mark.parametrize(("ending", "status"), [("true", 2), ("exit 7", 7)])
def test_record_fails_without_a_trace_and_leaves_no_old_one(numtrace, out, ending, status):
    tidy = ["sh", "-c", f'rm -r "$NUMTRACE_SPOOL"; {ending}']
    assert "no trace" in numtrace.record(tidy, "--force", out=out, status=status).stderr
    assert not out.exists()


def test_a_command_that_cannot_start_costs_no_trace(numtrace, out):
    numtrace.record(["no-such-program"], "--force", out=out, status=2)
    assert out.read_bytes() == OLD.read_bytes()


def test_a_name_that_a_later_run_found_taken_is_not_compared(numtrace, torch, out):
    done = run(*torch.python("count_up.py", 3), env=variables(numtrace, out))
    (spare,) = re.findall(r"recording to (\S+)", done.stderr)
    for verb in (["diff", OLD, out], ["diff", out, OLD], ["prove", OLD, out]):
        assert spare in numtrace(*verb, status=2).stderr
    assert numtrace("diff", out, spare, status=None).stderr == ""
    shutil.move(spare, out.with_name("run-20240101.h5"))
    assert numtrace("diff", OLD, out, status=None).stderr == ""


def test_forced_variables_leave_no_old_trace(numtrace, torch, out):
    program = "import os, torch; torch.ones(1); print(os.path.exists(os.environ['NUMTRACE_OUT']))"
    done = run(*torch.python("-c", program), env=variables(numtrace, out, NUMTRACE_FORCE=1))
    assert done.stdout == "False\n"
    assert "-c" in read_info(out)["command"]


def test_a_bad_variable_leaves_no_old_trace(numtrace, torch, out):
    env = variables(numtrace, out, NUMTRACE_FORCE=1, NUMTRACE_STEPS="first")
    run(*torch.python("count_up.py", 3), env=env)
    assert additions_by_process(out) == [0]
    assert "NUMTRACE_STEPS" in numtrace("diff", OLD, out, status=2).stdout
