"""A traced program cannot tell that it is traced."""

import pytest
from harness import run
from operators import read_operators


def test_signal_handlers_debuggers_and_pickle_in_development_mode(numtrace, torch):
    command, env = torch.python("guest.py"), {"PYTHONDEVMODE": 1}
    untraced, traced = run(*command, env=env), numtrace.record(command, env=env)
    assert "lost: 0 0" in untraced.stdout
    assert traced.stdout == untraced.stdout
    ops = read_operators(traced)
    assert ops.at("after three calls").only.root_calls == 3
    assert (ops.at("at the end").names, ops.process.gaps) == (["neg"], [])


@pytest.mark.parametrize("allocator", ["debug", "malloc_debug"])
def test_python_may_change_its_allocator(numtrace, torch, allocator):
    env = {"LD_PRELOAD": numtrace.library, "PYTHONMALLOC": allocator}
    assert run(*torch.python("-c", "print(1)"), env=env).stdout == "1\n"
