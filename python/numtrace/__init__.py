"""Reads numtrace's traces and runs its comparisons.

Reading needs the `analysis` extra. Comparing needs nothing but this package.
"""

from numtrace._command import NumtraceError, executable
from numtrace._diff import Finding, Report, Verdict, diff
from numtrace._trace import Trace, open_trace

__all__ = [
    "Finding",
    "NumtraceError",
    "Report",
    "Trace",
    "Verdict",
    "diff",
    "executable",
    "open_trace",
]
