"""Runs its arguments as cells in a Jupyter kernel, and prints what the last one shows, as JSON."""

import json
import sys

from jupyter_client import KernelManager

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
client = manager.client()
shown = []
try:
    client.start_channels()
    client.wait_for_ready(timeout=300)
    for cell in sys.argv[1:]:
        reply = client.execute_interactive(cell, output_hook=shown.append, timeout=600)["content"]
        assert reply["status"] == "ok", reply
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
results = [message for message in shown if message["msg_type"] == "execute_result"]
print(json.dumps(results[-1]["content"]["data"]))
