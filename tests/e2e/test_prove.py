"""`numtrace prove` on real reruns."""

import json
import shlex
import shutil

import pytest
from harness import Diff, run


def record_pair(numtrace, torch, program, **options):
    commands = torch.python("suspects.py", program), torch.python("suspects.py", program, "faulty")
    return [numtrace.record(command, **options) for command in commands]


def prove(numtrace, folder, *arguments, status=1):
    done = numtrace("prove", *arguments, "--json", "proof.json", cwd=folder, status=status)
    return Diff(done.returncode, done.stdout, json.loads((folder / "proof.json").read_text()))


@pytest.fixture(scope="module")
def group_norm(numtrace, torch):
    return record_pair(numtrace, torch, "group_norm", env={"MKL_NUM_THREADS": "1"})


def test_confirms_the_kernel_and_leaves_a_reproducer(numtrace, torch, group_norm, tmp_path):
    (finding,) = prove(numtrace, tmp_path, *group_norm, "--yes").findings
    proof = finding["proof"]
    assert finding["ops"] == ["aten::native_group_norm"]
    assert (proof["kernel"], proof["cause"], proof["alone"]) == (True, True, True)
    assert proof["right"] == "a"
    assert proof["float64_error"]["a"] < 1e-3 < proof["float64_error"]["b"]
    assert not list(tmp_path.rglob("*.h5"))

    moved = shutil.move(tmp_path / "numtrace-proof/finding-1", tmp_path / "attachment")
    shown = run(*torch.python(moved / "repro.py"), status=1).stdout
    assert "native_group_norm" in shown
    assert "the fault shows" in shown


@pytest.mark.slow
def test_the_baseline_can_be_the_wrong_run(numtrace, group_norm, tmp_path):
    proof = prove(numtrace, tmp_path, *group_norm[::-1], "--yes").findings[0]["proof"]
    assert (proof["right"], proof["repro_shows_fault"]) == ("b", True)


@pytest.mark.parametrize(
    "program", ["conjugate_view", pytest.param("negative_view", marks=pytest.mark.slow)]
)
def test_a_view_keeps_its_meaning(numtrace, torch, tmp_path, program):
    (finding,) = prove(numtrace, tmp_path, *record_pair(numtrace, torch, program), "-y").findings
    assert finding["ops"] == ["aten::mm"]
    assert (finding["proof"]["right"], finding["proof"]["cause"]) == ("a", True)
    assert finding["proof"]["float64_error"]["a"] < 1e-6


def test_shows_the_commands_and_runs_nothing_unasked(numtrace, group_norm, tmp_path):
    for answer in ("", "n\n"):
        done = numtrace("prove", *group_norm, cwd=tmp_path, input=answer, status=2)
        assert "suspects.py group_norm faulty" in done.stderr
        assert "MKL_NUM_THREADS=1" in done.stderr
        assert "nothing was run" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_given_command_needs_no_consent_and_meets_no_shell(numtrace, group_norm, tmp_path):
    commands = ["--command-a", "printf [%s] 'a b' $HOME ; false", "--command-b", "true"]
    done = numtrace("prove", *group_norm, *commands, cwd=tmp_path, input="", status=2)
    assert "A does not repeat itself" in done.stdout
    log = (tmp_path / "numtrace-proof/logs/1-A.log").read_text()
    assert log.startswith("[a b][$HOME][;][false]")


def test_a_failing_rerun_is_one_line_with_its_log(numtrace, group_norm, tmp_path):
    commands = ["--command-a", "ls no-such-file", "--command-b", "true"]
    done = numtrace("prove", *group_norm, *commands, cwd=tmp_path, status=2)
    last = done.stderr.splitlines()[-1]
    assert "the rerun of A ended with status 2" in last
    assert "no-such-file" in last


def test_a_redacted_command_must_be_given(numtrace, torch, group_norm, tmp_path):
    secret = numtrace.record(torch.python("suspects.py", "group_norm", "--token=made-up"))
    done = numtrace("prove", group_norm[0], secret, "--yes", cwd=tmp_path, status=2)
    assert "secrets were taken out" in done.stderr
    assert "--command-b" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--finding", "2"], "there is no finding 2"),
        (["--steps", "1"], "--steps goes with --lockstep"),
        (["--lockstep", "--steps", "x"], "--steps"),
        (["--lockstep", "--steps", "9"], "no tensors in common in steps 9"),
        (["--max-snapshot-size", "1K"], "raise --max-snapshot-size"),
        (["--out", ".."], "must be a new or an empty folder"),
        (["--command-a", " "], "--command-a is empty"),
    ],
)
def test_bad_usage(numtrace, group_norm, tmp_path, flags, message):
    done = numtrace("prove", *group_norm, "--yes", *flags, cwd=tmp_path, status=2)
    assert message in done.stderr.splitlines()[-1]


def test_matching_runs_are_not_rerun(numtrace, group_norm, tmp_path):
    assert prove(numtrace, tmp_path, group_norm[0], group_norm[0], status=0).verdict == "identical"
    assert not (tmp_path / "numtrace-proof").exists()


def test_a_program_that_does_not_repeat_itself(numtrace, torch, tmp_path):
    result = prove(numtrace, tmp_path, *record_pair(numtrace, torch, "unseeded"), "-y", status=2)
    assert "A does not repeat itself: the first to vary is aten::rand" in result.text
    assert result.findings[0]["proof"]["cause"] is None


def assert_two_causes(result):
    assert [finding["modules"] for finding in result.findings] == [["1"], ["3"]]
    for finding in result.findings:
        assert (finding["proof"]["cause"], finding["proof"]["alone"]) == (True, False)
    assert "the runs are identical" in result.text
    assert "the runs mean different things" in result.text


def test_goes_on_to_the_next_cause(numtrace, torch, tmp_path):
    assert_two_causes(prove(numtrace, tmp_path, *record_pair(numtrace, torch, "two_faults"), "-y"))


@pytest.mark.slow
def test_each_rank_gets_its_own_tensors(numtrace, torch, tmp_path):
    commands = [torch.torchrun("suspects.py", "two_faults", *more) for more in ([], ["faulty"])]
    given = [shlex.join(map(str, command)) for command in commands]
    flags = ["--command-a", given[0], "--command-b", given[1]]
    assert_two_causes(prove(numtrace, tmp_path, *map(numtrace.record, commands), *flags))


def test_lockstep_finds_every_slight_fault_in_one_pass(numtrace, torch, tmp_path):
    pair = record_pair(numtrace, torch, "slight_faults")
    result = prove(numtrace, tmp_path, *pair, "--yes", "--lockstep", "--steps", "1")
    assert [finding["ops"] for finding in result.findings] == [["aten::gelu"], ["aten::tanh"]]
    for finding in result.findings:
        assert (finding["step"], finding["input_error"]) == (1, 0)
        assert finding["proof"]["own_error"] == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("edited", ["A", pytest.param("B", marks=pytest.mark.slow)])
def test_lockstep_passes_no_run_that_it_could_not_repeat(numtrace, torch, tmp_path, edited):
    program = (
        "import torch; torch.nn.LayerNorm(8, float(open('eps').read()))(torch.eye(8)).tolist()"
    )
    epsilons = {"A": "1e-5", "B": "0.1"}
    pair = []
    for eps in epsilons.values():
        (tmp_path / "eps").write_text(eps)
        pair.append(numtrace.record(torch.python("-c", program), cwd=tmp_path))
    (tmp_path / "eps").write_text(epsilons["B" if edited == "A" else "A"])
    result = prove(numtrace, tmp_path, *pair, "--yes", "--lockstep", status=2)
    assert result.report["doubts"][0].startswith(f"{edited} does not repeat itself")


@pytest.mark.slow
def test_a_generated_kernel_is_held_against_its_eager_operators(numtrace, torch, tmp_path):
    pair = record_pair(numtrace, torch, "compiled_argmax")
    proof = prove(numtrace, tmp_path, *pair, "--yes").findings[0]["proof"]
    assert (proof["kernel"], proof["cause"], proof["right"]) == (True, True, "a")
