"""Adds one to a tensor a number of times, and then ends in the way that it is told to."""

import argparse
import ctypes
import multiprocessing
import os
import signal
import sys
import time

import torch


def count_up(times):
    x = torch.zeros(64)
    for _ in range(times):
        x = x + 1
    print(int(x.sum()), flush=True)


def in_child(method, times):
    child = multiprocessing.get_context(method).Process(target=count_up, args=(times,))
    child.start()
    child.join()


def wait_for_signal():
    print("waiting", flush=True)
    time.sleep(600)


def fail_in_first_attempt():
    if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
        sys.exit(1)


ENDINGS = {
    "return": lambda: None,
    "exception": lambda: 1 / 0,
    "os._exit": lambda: os._exit(3),
    "segfault": lambda: ctypes.string_at(0),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "signal": wait_for_signal,
    "stdin": sys.stdin.read,
    "fork": lambda: in_child("fork", 7),
    "spawn": lambda: in_child("spawn", 7),
    "restart": fail_in_first_attempt,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("times", type=int)
    parser.add_argument("ending", nargs="?", default="return", choices=ENDINGS)
    parser.add_argument("--chdir", default=".")
    arguments, _ = parser.parse_known_args()
    os.chdir(arguments.chdir)
    count_up(arguments.times)
    ENDINGS[arguments.ending]()
