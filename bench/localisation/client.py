"""The command that numtrace records and reruns: it has forks.py fork a run into its trace."""

import json
import os
import socket
import sys

variables = {name: value for name, value in os.environ.items() if name.startswith("NUMTRACE_")}
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    connection.sendall(json.dumps([json.loads(sys.argv[2]), variables]).encode() + b"\n")
    reply = connection.makefile().read()
print(reply)
sys.exit(0 if reply else 1)
