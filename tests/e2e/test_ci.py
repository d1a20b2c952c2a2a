"""numtrace-ci, and the action and recipes that call it. No CI server takes part."""

import functools
import glob
import http.server
import os
import re
import shlex
import shutil
import threading
import zipfile

import pytest
import yaml
from harness import BUILD, ROOT, run, start
from traces import read_info

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PATH = f"{BUILD / 'bin'}:{os.environ['PATH']}"


def numtrace_ci(*arguments, **options):
    return run("numtrace-ci", *arguments, env={"PATH": PATH}, **options)


def run_action(folder, inputs, status, path=PATH):
    """Runs the action's shell steps as a runner would. Gives its outputs and the job summary."""
    values = {name: spec.get("default") for name, spec in ACTION["inputs"].items()} | inputs
    files = {f"GITHUB_{name}": folder / name for name in ("OUTPUT", "STEP_SUMMARY", "PATH")}
    for file in files.values():
        file.write_text("")
    for step, expected in zip(ACTION["runs"]["steps"][:2], [0, status], strict=True):
        env = {key: values[re.search(r"inputs\.(\S+)", to)[1]] for key, to in step["env"].items()}
        env |= files | {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": folder}
        env["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().split(), path])
        run("bash", "-eo", "pipefail", "-c", step["run"], env=env, cwd=folder, status=expected)
    outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
    return outputs, files["GITHUB_STEP_SUMMARY"].read_text()


@pytest.fixture(scope="module")
def baseline(torch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ci")
    path = folder / "stored traces/main.h5"
    command = torch.python("planted.py")
    numtrace_ci("--baseline", path, "--update-baseline", "--", *command, cwd=folder)
    return path


def test_the_action_fails_on_a_fault_and_publishes_it(torch, baseline, tmp_path):
    script = shlex.join(map(str, torch.python("planted.py", "b=1.01")))
    inputs = {"run": f": a-pasted-secret\n{script}", "baseline": baseline}
    outputs, summary = run_action(tmp_path, inputs, status=1)
    assert outputs["verdict"] == "diverged"
    assert "`planted::scale` in `layers.b`" in summary and "a-pasted-secret" not in summary
    reports = [f"report.{form}" for form in ("html", "json", "md", "xml")]
    assert sorted(os.listdir(outputs["reports"])) == [*reports, "run.h5"]
    assert ACTION["runs"]["steps"][2]["with"]["path"] == "${{ steps.compare.outputs.upload }}"
    assert sorted(map(os.path.basename, glob.glob(outputs["upload"]))) == reports


def test_the_action_uploads_the_trace_when_asked(baseline, tmp_path):
    inputs = {"run": "true", "baseline": baseline, "upload-trace": "true"}
    assert "run.h5" in os.listdir(run_action(tmp_path, inputs, status=2)[0]["upload"])
    assert run_action(tmp_path, inputs | {"upload-trace": "no"}, status=2)[0] == {}


def test_the_action_fetches_a_wheel_by_its_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "numtrace.whl", "w") as wheel:
        wheel.writestr("numtrace-1.data/data/bin/numtrace", "#!/bin/sh\ntouch fetched; exit 1")
        wheel.write(ROOT / "ci/numtrace-ci", "numtrace-1.data/data/bin/numtrace-ci")
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/numtrace.whl"
        run_action(tmp_path, {"run": "true", "baseline": "main.h5", "wheel": url}, status=2)
    assert (tmp_path / "fetched").exists()


def test_the_action_passes_what_is_accepted(torch, baseline, tmp_path):
    (tmp_path / "known.toml").write_text("[[accept]]\nselect = 'op=scale'\nreason = 'known'")
    script = shlex.join(map(str, torch.python("planted.py", "b=1.01")))
    inputs = {"run": script, "baseline": baseline, "accept": "known.toml"}
    assert run_action(tmp_path, inputs, status=0)[0]["verdict"] == "rounding"


def test_the_files_of_two_nodes_become_one_baseline(torch, tmp_path):
    (tmp_path / "srun").write_text(
        "export SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=2\n"
        'for node in 0 1; do SLURM_NODEID=$node SLURM_PROCID=$node "$@" & done; wait'
    )
    options = ["--baseline=main.h5", "--update-baseline", "--launcher", "sh srun"]
    numtrace_ci(*options, "--", *torch.python("count_up.py", "3"), cwd=tmp_path)
    assert read_info(tmp_path / "main.h5")["process_count"] == 2


def test_a_missing_baseline_is_no_pass_and_leaves_no_old_report(tmp_path):
    (tmp_path / "report.xml").write_text("from an earlier job")
    done = numtrace_ci("--baseline=absent.h5", "--reports", tmp_path, "--", "true", status=2)
    assert "--update-baseline" in done.stderr and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("command", "status"), [("exit 7", 7), ("true", 2)])
def test_a_failed_or_empty_run_neither_passes_nor_is_stored(baseline, tmp_path, command, status):
    before = baseline.read_bytes()
    for mode in (["--update-baseline"], []):
        arguments = ["--baseline", baseline, *mode, "--", "sh", "-c", command]
        numtrace_ci(*arguments, cwd=tmp_path, status=status)
    assert baseline.read_bytes() == before
    assert "could not tell" in (tmp_path / "numtrace-report/report.md").read_text()


@pytest.mark.parametrize("name", ["kept/run.h5", "kept", "link.h5", "links"])
def test_the_baseline_is_never_recorded_over(baseline, tmp_path, name):
    for folder in ("kept", "links"):
        (tmp_path / folder).mkdir()
    kept = shutil.copy(baseline, tmp_path / "kept/run.h5")
    for link in ("link.h5", "links/main.h5"):
        (tmp_path / link).symlink_to(kept)
    done = numtrace_ci("--baseline", name, "--reports=kept", "--", "true", cwd=tmp_path, status=2)
    assert "keep the baseline elsewhere" in done.stderr
    assert kept.read_bytes() == baseline.read_bytes()


@pytest.mark.parametrize("unknown", ["--dry-run", "false", "-n", "--update-baseline=false"])
def test_an_unknown_option_runs_nothing(tmp_path, unknown):
    options = ["--baseline=main.h5", "--update-baseline", unknown]
    numtrace_ci(*options, "--", "touch", "ran", cwd=tmp_path, status=2)
    assert list(tmp_path.iterdir()) == []


def test_a_job_without_a_trace_fails(baseline, tmp_path):
    tidy = ["sh", "-c", 'rm -r "$NUMTRACE_SPOOL"']
    done = numtrace_ci("--baseline", baseline, "--", *tidy, cwd=tmp_path, status=2)
    assert "no trace" in done.stderr


def test_jobs_that_share_a_folder_get_their_own_verdicts(torch, baseline, tmp_path):
    faulty = shlex.join(map(str, torch.python("planted.py", "b=1.01")))
    script = f"{faulty} >/dev/null; echo waiting; read line"
    ci = [BUILD / "bin/numtrace-ci", "--baseline", baseline, "--"]
    with start(*ci, "sh", "-c", script, cwd=tmp_path) as slow_job:
        assert slow_job.stdout.readline() == "waiting\n"
        run(*ci, *torch.python("planted.py"), cwd=tmp_path, status=0)
        assert "layers.b" in slow_job.communicate("\n")[0]
    assert slow_job.returncode == 1
    reports = sorted(tmp_path.rglob("report.md"), key=lambda path: len(path.parts))
    assert ["layers.b" in path.read_text() for path in reports] == [True, False]


def test_a_killed_job_does_not_keep_the_folder(baseline, tmp_path):
    (tmp_path / "killer").write_text("kill -9 $PPID")
    killed = ["--launcher=sh killer", "--", "true"]
    numtrace_ci("--baseline", baseline, *killed, cwd=tmp_path, status=-9)
    numtrace_ci("--baseline", baseline, "--", "true", cwd=tmp_path, status=2)
    assert (tmp_path / "numtrace-report/report.md").exists()


def test_the_recipes_pass_their_linters(tmp_path):
    find = 'source "$0"; conda_prefix ci-linters actionlint=1.7.12 shellcheck'
    tools = run("bash", "-c", find, ROOT / "scripts/common.sh").stdout.strip() + "/bin"
    # actionlint checks an action only where a workflow of the same repository uses it.
    for folder in (".git", ".github/workflows", "numtrace"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / "numtrace")
    shutil.copy(ROOT / "ci/recipes/github.yml", tmp_path / ".github/workflows")
    run(f"{tools}/actionlint", f"-shellcheck={tools}/shellcheck", cwd=tmp_path)
    scripts = [ROOT / "ci/numtrace-ci", ROOT / "ci/recipes/slurm.sbatch", *ROOT.glob("ci/github/*")]
    run(f"{tools}/shellcheck", *scripts)
    assert "script" in yaml.safe_load((ROOT / "ci/recipes/gitlab.yml").read_text())["numerics"]
