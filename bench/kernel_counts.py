"""Prints what the fingerprint kernel's machine code spends on a contiguous bfloat16 tensor.

These are counts, not timings. Usage: kernel_counts.py FATBIN..., with cuobjdump on PATH.
"""

import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

KERNEL = "numtrace_fingerprint_few"
ELEMENTS_PER_ROUND = 64  # A thread's strip of one batch.
FLOAT64 = re.compile(r"D(ADD|MUL|FMA|SETP|MNMX)|F2F\.F64")
LINE = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+ )?\s*(\S+)([^;]*);")


@dataclass
class Instruction:
    opcode: str
    successors: list[int]


def parse(listing: str) -> list[Instruction]:
    lines = LINE.findall(listing)
    index_of = {int(line[0], 16): index for index, line in enumerate(lines)}
    code = []
    for index, (_, guard, opcode, operands) in enumerate(lines):
        ends = opcode.startswith(("BRA", "EXIT", "RET")) and not guard and "P" not in operands
        successors = [] if ends or index + 1 == len(lines) else [index + 1]
        if opcode.startswith("BRA"):
            successors.append(index_of[int(operands.split()[-1], 16)])
        if opcode.startswith("CALL") and not guard:
            successors = []  # Only strips that are not all ordinary numbers make a call.
        code.append(Instruction(opcode, successors))
    return code


def straight_stretches(code: list[Instruction]) -> Iterator[range]:
    start = 0
    for index, instruction in enumerate(code):
        if instruction.successors != [index + 1]:
            yield range(start, index + 1)
            start = index + 1


def is_bfloat16_strip(opcodes: list[str]) -> bool:
    """It loads a strip 16 bytes at a time, and converts no float16."""
    loads = sum(opcode.startswith("LDG") and ".128" in opcode for opcode in opcodes)
    return loads * 8 == ELEMENTS_PER_ROUND and "HADD2.F32" not in opcodes


def round_through(code: list[Instruction], start: int) -> list[str]:
    """The shortest way round the loop that this instruction is in."""
    before: dict[int, int] = {}
    queue = deque([start])
    while start not in before:
        index = queue.popleft()
        for successor in code[index].successors:
            if successor not in before:
                before[successor] = index
                queue.append(successor)
    path = [before[start]]
    while path[-1] != start:
        path.append(before[path[-1]])
    return [code[index].opcode for index in path]


def dump(option: str, image: str) -> dict[str, str]:
    """By architecture."""
    command = ["cuobjdump", option, "-fun", KERNEL, image]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    parts = text.split("Fatbin elf code:")[1:]
    return {re.findall(r"arch = (\w+)", part)[0]: part for part in parts}


def describe(gpu: str, listing: str, usage: str) -> str:
    code = parse(listing)
    (strip,) = (
        stretch
        for stretch in straight_stretches(code)
        if is_bfloat16_strip([code[index].opcode for index in stretch])
    )
    opcodes = round_through(code, strip[-1])
    in_float64 = sum(bool(FLOAT64.match(opcode)) for opcode in opcodes)
    used = dict(re.findall(r"(\w+):(\d+)", usage))
    return (
        f"| {gpu} | {len(opcodes) / ELEMENTS_PER_ROUND:.1f} "
        f"| {in_float64 / ELEMENTS_PER_ROUND:.2f} | {used['REG']} | {used['STACK']} |"
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| GPU | instructions an element | of them in float64 | registers | bytes of stack |")
    print("|---" + "|--:" * 4 + "|")
    for image in sys.argv[1:]:
        usages = dump("-res-usage", image)
        for gpu, listing in dump("-sass", image).items():
            print(describe(gpu, listing, usages[gpu]))


if __name__ == "__main__":
    main()
