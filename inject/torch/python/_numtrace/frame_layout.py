"""Finds where CPython keeps what cpython/frames.h reads, by looking at frames that we know."""

import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import NamedTuple

import _numtrace_native as native

from _numtrace.memory import (
    WORD,
    SelfCheckError,
    changed_bytes,
    first,
    offsets_of,
    read_bytes,
    require,
    word,
    words,
)

_FRAME_WORDS = 64 if sys.version_info < (3, 11) else 16


class FrameLayout(NamedTuple):
    """See the struct of this name in cpython/frames.h."""

    thread_frame: int
    indirect_frame: int
    code: int
    previous: int
    instruction: int
    first_instruction: int
    first_local: int
    frame_object: int
    trace_lines: int
    file_name: int
    function_name: int
    code_type: int
    object_type: int


def _references_to(target: object, frame: int) -> list[int]:
    found = words(frame, _FRAME_WORDS)
    return [i * WORD for i, reference in enumerate(found) if reference & ~3 == id(target)]


def _frame_address(frame: FrameType) -> int:
    if sys.version_info < (3, 11):
        return id(frame)
    held = words(id(frame), 8)
    return first(
        (
            w
            for w in held
            if id(frame) in words(w, _FRAME_WORDS) and _references_to(frame.f_code, w)
        ),
        "a frame",
    )


def _routes_to(
    frame: int, thread_words: list[int], behind: list[list[int]]
) -> Iterator[tuple[int, int]]:
    # Up to 3.12 the thread state points to a struct on the C stack, which may also be ours.
    if sys.version_info[:2] in ((3, 11), (3, 12)):
        for i, held in enumerate(behind):
            if frame in held:
                yield i * WORD, held.index(frame) * WORD
    elif frame in thread_words:
        yield thread_words.index(frame) * WORD, -1


def _instruction_offsets(frame: FrameType, address: int) -> tuple[int, int]:
    """`frame` is waiting for a call, so its instruction does not move."""
    if sys.version_info >= (3, 12):
        return -1, -1
    if sys.version_info < (3, 11):
        data = read_bytes(address, _FRAME_WORDS * WORD)
        wanted = (frame.f_lasti // 2).to_bytes(4, "little")
        return first(
            (i for i in range(0, len(data), 4) if data[i : i + 4] == wanted), "f_lasti"
        ), -1
    start = CodeType.__basicsize__
    pointer = id(frame.f_code) + start + frame.f_lasti
    return first(offsets_of(pointer, address, _FRAME_WORDS), "the instruction pointer"), start


def _trace_lines_offset(frame: FrameType) -> int:
    size = min(FrameType.__basicsize__, 128)
    skip = object.__basicsize__  # The reference count.
    before = read_bytes(id(frame), size)[skip:]
    frame.f_trace_lines = False
    return skip + first(changed_bytes(before, read_bytes(id(frame), size)[skip:]), "f_trace_lines")


def _search(marker: object) -> FrameLayout:
    # Reading takes no Python call here, so that this frame is the current one.
    thread_words = native.peek(native.thread_state(), 20)
    behind = list(map(native.peek, thread_words, [2] * len(thread_words)))
    own, caller = sys._getframe(0), sys._getframe(1)
    address, caller_address = _frame_address(own), _frame_address(caller)
    for thread_frame, indirect_frame in _routes_to(address, thread_words, behind):
        code = caller.f_code
        is_object = address == id(own)
        instruction, first_instruction = _instruction_offsets(caller, caller_address)
        frame_objects = [-1] if is_object else offsets_of(id(caller), caller_address, 16)
        return FrameLayout(
            thread_frame=thread_frame,
            indirect_frame=indirect_frame,
            code=first(_references_to(code, caller_address), "a frame's code"),
            previous=first(offsets_of(caller_address, address, _FRAME_WORDS), "a frame's caller"),
            instruction=instruction,
            first_instruction=first_instruction,
            first_local=first(_references_to(marker, caller_address), "a frame's first local"),
            frame_object=first(frame_objects, "frame_obj"),
            trace_lines=_trace_lines_offset(caller),
            file_name=first(offsets_of(id(code.co_filename), id(code), 24), "co_filename"),
            function_name=first(offsets_of(id(code.co_name), id(code), 24), "co_name"),
            code_type=id(CodeType),
            object_type=object.__basicsize__ - WORD,
        )
    raise SelfCheckError("the current Python frame was not found")


def _search_below(marker: object) -> FrameLayout:
    require(word(id(marker) + object.__basicsize__ - WORD) == id(object), "an object's header")
    return _search(marker)


def _prove(marker: object) -> None:
    frame = sys._getframe()
    here = (frame.f_code.co_filename, "_prove")
    for marked in (False, True):
        if marked:
            native.mark_frame(frame)
        seen, line = native.read_frames(), frame.f_lineno
        require(seen[0] == (*here, line, id(marker), marked), "a Python frame")
        require(seen[1][1] == "calibrate", "a Python frame's caller")


def mark_root_frame() -> None:
    """See Frame::is_marked."""
    frame: FrameType | None = sys._getframe()
    outermost = None
    while frame is not None:
        if frame.f_code.co_name == "_wrapped_call_impl":
            outermost = frame
        frame = frame.f_back
    if outermost is not None:
        native.mark_frame(outermost)


def calibrate() -> None:
    native.set_frame_layout(_search_below(object()))
    _prove(object())
