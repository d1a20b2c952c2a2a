"""Remembers why torch cannot be traced in this process."""

import _numtrace_native as native

first_reason = ""


def give_up(reason: str) -> None:
    """Stops the recording, and that of every later block."""
    global first_reason
    first_reason = first_reason or reason
    native.abandon_recording(reason)
