"""Records many small programs without importing torch for each."""

import contextlib
import json
import sys
import tempfile

from harness import ROOT, start

CLIENT = ROOT / "bench/localisation/client.py"


@contextlib.contextmanager
def scene_server(numtrace, torch, program, own_trace):
    """Gives a function that records the program's fork for a request."""
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "LD_PRELOAD": numtrace.library,
            "NUMTRACE_OUT": own_trace,
            "PYTHONPATH": ROOT,
            "OMP_NUM_THREADS": "1",
        }
        client = [sys.executable, "-IS", CLIENT, f"{folder}/s"]
        with start(*torch.python(program, f"{folder}/s"), env=variables, stderr=None) as server:
            assert server.stdout.readline() == "ready\n"
            yield lambda *request: numtrace.record([*client, json.dumps(request)])
            server.kill()
