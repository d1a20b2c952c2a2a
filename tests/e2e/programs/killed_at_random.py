"""Forks one traced job after another, and kills it, its collector or both at a seeded moment.

Prints, for each, the trace's name, who was killed and how many additions had finished.
"""

import contextlib
import glob
import mmap
import os
import random
import signal
import struct
import sys
import time
from pathlib import Path

import torch

ADDITIONS = 3000


def work(trace, counter, permission):
    os.environ["NUMTRACE_OUT"] = trace
    x = torch.zeros(64)
    for done in range(1, ADDITIONS + 1):
        x = x + 1
        counter[:] = struct.pack("q", done)
    os.read(permission, 1)
    os._exit(0)


def finished(counter):
    return struct.unpack("q", counter[:])[0]


def collector_of(trace):
    (folder,) = Path().glob(f"{trace}.*.spool")
    return folder, int((folder / "owner.0").read_text().split("-")[-1])


def run_round(trace, victims, moment):
    counter = mmap.mmap(-1, 8)
    permission, permit_exit = os.pipe()
    job = os.fork()
    if job == 0:
        os.close(permit_exit)
        work(trace, counter, permission)
    while finished(counter) == 0:
        time.sleep(0.001)
    folder, collector = collector_of(trace)
    if victims != "collector":
        target = moment.randrange(ADDITIONS)
        while finished(counter) < target:
            time.sleep(0.0002)
        os.kill(job, signal.SIGKILL)
    os.close(permit_exit)
    if victims != "program":
        if moment.random() < 0.7:  # While it writes, rather than while it waits.
            while folder.exists() and not glob.glob(f"{folder}/*.partial"):
                time.sleep(0.001)
        time.sleep(moment.uniform(0, 0.02))
        with contextlib.suppress(ProcessLookupError):
            if folder.exists():  # Afterwards its process id may be another's.
                os.kill(collector, signal.SIGKILL)
    os.waitpid(job, 0)
    print(trace, victims, finished(counter), flush=True)


for seed in range(int(sys.argv[1])):
    victims = ("program", "collector", "both")[seed % 3]
    run_round(f"{victims}-{seed}.h5", victims, random.Random(seed))
