"""Uses numtrace.record in the working folder, and prints what it met as JSON."""

import json
import os
import subprocess
import sys
import threading

import numtrace

seen = {"imported": sorted({"torch", "_numtrace_native"} & sys.modules.keys())}

with numtrace.record("first.h5"):
    import torch

    torch.ones(3).sin()

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh())
x = torch.randn(4, 8)


def evaluate(name, **options):
    with numtrace.record(name, **options):
        for _ in range(3):
            model(x)


def refusal(action):
    try:
        action()
    except (numtrace.NumtraceError, TypeError) as error:
        return str(error)
    return None


evaluate("before.h5")
seen["complete_at_once"] = sorted(os.listdir())

other = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(other.parameters(), lr=0.1)
with numtrace.record("training.h5"):
    for _ in range(2):
        other(x).sum().backward()
        other(x).sum().backward()
        optimizer.step()

model(x).cos()
evaluate("after.h5")
evaluate("options.h5", steps=1, snapshot="op=tanh,role=output", spool_folder="../spools")
evaluate("after.h5", force=True)

try:
    with numtrace.record("raised.h5"):
        model(x)
        raise KeyError("private")
except KeyError as error:
    seen["raised"] = error.args[0]

with numtrace.record("outer.h5"):
    seen["nested"] = refusal(lambda: evaluate("inner.h5"))
    worker = threading.Thread(target=x.exp)
    worker.start()
    worker.join()
    child = os.fork()
    x.sinh() if child == 0 else x.cosh()
if child == 0:
    x.sinh()
    os._exit(0)
seen["child"] = os.waitpid(child, 0)[1]

seen["exists"] = refusal(lambda: evaluate("before.h5"))
seen["bad_value"] = refusal(lambda: evaluate("bad.h5", max_size="large"))
seen["bad_folder"] = refusal(lambda: evaluate("absent/run.h5"))
seen["variables"] = [
    line
    for line in subprocess.check_output("env", text=True).splitlines()
    if line.startswith("NUMTRACE") or "libnumtrace" in line
]

stop = threading.Event()


def keep_busy():
    while not stop.is_set():
        model(x)


worker = threading.Thread(target=keep_busy)
worker.start()
for _ in range(3):
    evaluate("busy.h5", force=True)
stop.set()
worker.join()

with open("/proc/self/maps") as maps:
    seen["mapped_spools"] = maps.read().count(".spool/")
print(json.dumps(seen))
