"""Compares the blocks of one test with their stored baselines."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from numtrace._command import NumtraceError
from numtrace._diff import Report, diff
from numtrace._options import split_options
from numtrace._record import block

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from numtrace._options import Options

UPDATE_FLAG = "--numtrace-update"
_MAX_NAME = 120


def _file_name(name: str) -> str:
    """Different for different names, and never taken for one rank's part of a trace."""
    plain = re.sub(r"[^A-Za-z0-9_.,=\[\]-]|\.(?=rank|node|restart)", "_", name)[:_MAX_NAME]
    if plain != name:
        plain += "-" + hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{plain}.h5"


class Baseline:
    """What the fixture `numtrace_baseline` gives a test."""

    def __init__(self, folder: Path, test: str, scratch: Path, updates: bool) -> None:
        self._folder, self._test, self._scratch, self._updates = folder, test, scratch, updates
        self._names: list[str] = []
        self.report: Report | None = None  # Of the latest block that was compared.

    @contextlib.contextmanager
    def __call__(self, name: str | None = None, **options: Unpack[Options]) -> Iterator[None]:
        """Records a block, and fails the test unless it matches its baseline.

        Blocks without a `name` are numbered. The keywords are those of `compare`.
        """
        __tracebackhide__ = True
        recording, comparing = split_options(options)
        file = _file_name(self._claim(name))
        baseline, run = self._folder / file, self._scratch / file
        self._scratch.mkdir(exist_ok=True)
        with block(run, recording, force=True, is_alone=True):
            yield
        if self._updates:
            self._store(run, baseline)
            return
        if not baseline.exists():
            raise AssertionError(
                f"there is no baseline {baseline}; run pytest with {UPDATE_FLAG} to store one"
            )
        page = run.with_suffix(".html")
        self.report = diff(baseline, run, html=page, **comparing)
        if not self.report.passed:
            raise AssertionError(
                f"{self.report.text}\nWith charts: {page}\n"
                f"If the change is intended, run pytest with {UPDATE_FLAG}."
            )

    def _claim(self, name: str | None) -> str:
        suffix = f"-{name}" if name else f"-{len(self._names) + 1}" if self._names else ""
        if suffix in self._names:
            raise ValueError(f"this test has two blocks named {suffix[1:]!r}")
        self._names.append(suffix)
        return self._test + suffix

    @staticmethod
    def _store(run: Path, baseline: Path) -> None:
        __tracebackhide__ = True
        if not (with_itself := diff(run, run)):
            raise AssertionError(f"nothing could ever match this block:\n{with_itself.text}")
        # Two recordings never have the same bytes, so an unchanged one would still be a commit.
        with contextlib.suppress(NumtraceError):
            if diff(baseline, run).verdict == "identical":
                return
        baseline.parent.mkdir(parents=True, exist_ok=True)
        partial = baseline.with_suffix(f".{os.getpid()}.partial")
        shutil.copyfile(run, partial)
        partial.replace(baseline)
