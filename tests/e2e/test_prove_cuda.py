"""`prove` on CUDA tensors, on the stand-in GPU."""

import json
import shlex

import pytest
from stand_in import CUDA_TORCH, fake_gpu, needs_stand_in

pytestmark = needs_stand_in


@pytest.fixture
def prove(numtrace, torch_env, tmp_path):
    def command(scenario, env):
        settings = [f"{name}={value}" for name, value in env.items()]
        return ["env", *settings, *torch_env(CUDA_TORCH).python("stand_in_model.py", scenario)]

    def record_and_prove(scenario, env_a, env_b, *flags):
        commands = [command(scenario, env) for env in (env_a, env_b)]
        a, b = (numtrace.record(words, env=fake_gpu()) for words in commands)
        given = [shlex.join(map(str, words)) for words in commands]
        flags += ("--command-a", given[0], "--command-b", given[1], "--json", "proof.json")
        numtrace("prove", a, b, *flags, cwd=tmp_path, env=fake_gpu(), status=None)
        logs = sorted((tmp_path / "numtrace-proof/logs").glob("*-B.log"))
        assert a.stdout != b.stdout
        assert logs[-1].read_text().startswith(a.stdout), "B must end as A does"
        return json.loads((tmp_path / "proof.json").read_text())

    return record_and_prove


def test_lockstep_replaces_views_and_leaves_their_holes(prove):
    report = prove("views", {}, {"STAND_IN_FAULT": "shift:0"}, "--lockstep")
    assert [finding["ops"] for finding in report["findings"]] == [["demo::shift"]]


@pytest.mark.slow
def test_a_faulty_launch_is_the_cause(prove):
    (finding,) = prove("views", {}, {"STAND_IN_FAULT": "shift:0"})["findings"]
    assert (finding["proof"]["kernel"], finding["proof"]["cause"]) == (True, True)
