"""An inference engine that renames its processes and kills its worker. Usage: engine.py FATE"""

import ctypes
import os
import signal
import sys
import time

import torch
from setproctitle import setproctitle

FATE = sys.argv[1]


def work(report):
    os.setpgid(0, 0)
    setproctitle("engine::worker")
    os.write(report, b"%d" % (torch.zeros(64) + 1).sum())
    if FATE == "crashes":
        ctypes.string_at(0)
    time.sleep(600)


setproctitle("engine::main")
result, report = os.pipe()
workers = []
for _ in range(2):
    workers.append(os.fork() or work(report))
    print(os.read(result, 10).decode())
for worker in workers:
    if FATE == "crashes":
        os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    if FATE == "group":
        os.killpg(worker, signal.SIGTERM)
    else:
        os.kill(worker, signal.SIGKILL)
    os.waitpid(worker, 0)
sys.exit(FATE == "fails")
