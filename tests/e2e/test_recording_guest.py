"""A traced program cannot tell that it is traced."""

import pytest
from harness import run
from operators import read_operators


def assert_unnoticed(numtrace, command, env=None):
    untraced, traced = run(*command, env=env), numtrace.record(command, env=env)
    assert "lost: 0 0" in untraced.stdout
    assert traced.stdout == untraced.stdout
    ops = read_operators(traced)
    assert ops.at("after three calls").only.root_calls == 3
    assert (ops.at("at the end").names, ops.process.gaps) == (["neg"], [])


def test_signal_handlers_debuggers_and_pickle_in_development_mode(numtrace, torch):
    assert_unnoticed(numtrace, torch.python("guest.py"), {"PYTHONDEVMODE": 1})


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2.6", "2.7"])  # Later ones lose some exceptions untraced too.
def test_signal_handlers_in_compiled_code(numtrace, torch_env, version):
    assert_unnoticed(numtrace, torch_env(version).python("guest.py", "compile"))


@pytest.mark.parametrize("allocator", ["debug", "malloc_debug"])
def test_python_may_change_its_allocator(numtrace, torch, allocator):
    env = {"LD_PRELOAD": numtrace.library, "PYTHONMALLOC": allocator}
    assert run(*torch.python("-c", "print(1)"), env=env).stdout == "1\n"
