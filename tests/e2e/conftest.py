"""Fixtures for the end-to-end tests. They last a session, so module fixtures can use them."""

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILD, Numtrace, torch_environment  # noqa: E402


@pytest.fixture(scope="session")
def numtrace(tmp_path_factory):
    command = Numtrace(BUILD, lambda: tmp_path_factory.mktemp("numtrace"))
    assert command.binary.exists(), "build first, or point NT_BUILD_DIR at a build or a prefix"
    return command


@pytest.fixture(scope="session")
def torch_env():
    """torch_env("2.6") is that version's environment, installed on first use."""
    return torch_environment


@pytest.fixture(scope="session")
def torch(torch_env):
    """The environment for tests that do not care about the version."""
    return torch_env()
