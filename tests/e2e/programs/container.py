"""Runs a command as a container would: with no capability, and with some system calls refused.

Usage: container.py CALL,... COMMAND...
"""

import ctypes
import errno
import os
import struct
import sys

NUMBERS = {"ptrace": 101, "chroot": 161, "mount": 165, "unshare": 272, "setns": 308}
CAPBSET_DROP, SET_SECCOMP, SET_NO_NEW_PRIVS = 24, 22, 38


def statement(code, value, skip_if_false=0):
    return struct.pack("HBBI", code, 0, skip_if_false, value)


def prctl(*arguments):
    return ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)))


rules = statement(0x20, 0)  # Loads the call's number.
for name in sys.argv[1].split(","):
    rules += statement(0x15, NUMBERS[name], 1) + statement(0x06, 0x50000 | errno.EPERM)
rules = ctypes.create_string_buffer(rules + statement(0x06, 0x7FFF0000))
program = ctypes.create_string_buffer(struct.pack("HP", len(rules) // 8, ctypes.addressof(rules)))

for capability in range(64):
    prctl(CAPBSET_DROP, capability)
assert prctl(SET_NO_NEW_PRIVS, 1) == 0
assert prctl(SET_SECCOMP, 2, ctypes.addressof(program)) == 0
os.execv(sys.argv[2], sys.argv[2:])
