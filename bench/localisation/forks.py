"""Imports torch once for many short runs: client.py asks for each, and a fork does it."""

import json
import os
import socket
from collections.abc import Callable
from typing import Any


def serve(address: str, prepare: Callable[[Any], Callable[[], object]]) -> None:
    """`prepare` turns a request into the work that a fork does, in the client's trace."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        print("ready", flush=True)
        while True:
            with listener.accept()[0] as connection:
                request, variables = json.loads(connection.makefile().readline())
                work = prepare(request)
                if os.fork() == 0:
                    os.environ.update(variables)
                    connection.sendall(json.dumps(work()).encode())
                    os._exit(0)
                os.wait()
