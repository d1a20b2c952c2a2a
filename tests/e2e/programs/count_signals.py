"""Prints the name of each signal that it gets, until it gets SIGWINCH."""

import os
import signal

AWAITED = {signal.SIGRTMIN, signal.SIGTERM, signal.SIGXCPU, signal.SIGALRM, signal.SIGWINCH}
signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
print(os.getpid(), flush=True)
while (number := signal.sigwait(AWAITED)) != signal.SIGWINCH:
    print(signal.Signals(number).name, flush=True)
