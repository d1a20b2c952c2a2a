"""Prints what a program could notice of the library."""

import pickle
import signal
import sys

import torch
import torch.utils.dlpack
from torch import nn


class Expired(RuntimeError):
    pass


def lost_exceptions(call):
    armed = False

    def expire(*_):
        nonlocal armed
        armed = False
        raise Expired

    signal.signal(signal.SIGALRM, expire)
    lost = 0
    for attempt in range(300):
        try:
            armed = True
            signal.setitimer(signal.ITIMER_REAL, (1 + attempt % 50) * 2e-5)
            while armed:
                call()
            lost += 1
        except Expired:
            pass
    return lost


def debugger_events(call):
    events = []

    def note(frame, event, _):
        events.append((frame.f_code.co_filename, frame.f_lineno, event))
        return note

    sys.settrace(note)
    call()
    sys.settrace(None)
    return events


def without_line_events(call):
    """As coverage tools and debuggers treat the files that they skip."""

    def skip(frame, *_):
        frame.f_trace_lines = False

    sys.settrace(skip)
    call()
    sys.settrace(None)


model = nn.Sequential(nn.Linear(8, 16), nn.Tanh())
x = torch.ones(5, 8)
for _ in range(3):
    without_line_events(lambda: model(x))
x.neg()  # after three calls
if sys.version_info >= (3, 11):
    print(debugger_events(lambda: model(x)))
print("lost:", lost_exceptions(lambda: model(x)), lost_exceptions(lambda: nn.Tanh()(x)))
export = torch.utils.dlpack.to_dlpack
print(export, pickle.loads(pickle.dumps(export)) is export, pickle.dumps(torch.Tensor.data_ptr))
print(pickle.loads(pickle.dumps(torch.__spec__)).name)
x.neg()  # at the end
