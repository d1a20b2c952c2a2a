"""The pytest plugin: a fixture that compares blocks of a test with stored baselines."""

from __future__ import annotations

from pathlib import Path

import pytest

from numtrace._baseline import UPDATE_FLAG, Baseline


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("numtrace").addoption(
        UPDATE_FLAG,
        action="store_true",
        help="store the blocks of the numtrace_baseline fixture as their new baselines",
    )


@pytest.fixture
def numtrace_baseline(request: pytest.FixtureRequest, tmp_path: Path) -> Baseline:
    """`with numtrace_baseline():` records a block and compares it with its stored baseline."""
    names = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    return Baseline(
        folder=request.path.parent / "__numtrace__" / request.path.stem,
        test=".".join([*names, request.node.name]),
        scratch=tmp_path / "numtrace",
        updates=request.config.getoption(UPDATE_FLAG),
    )
