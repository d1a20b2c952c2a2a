"""Finds where torch keeps what torch/abi.h reads, and proves it on values that we know.

Only allocations and views are run: a kernel would fix torch's choice of instruction set, and a
backward pass would start its threads, before the program has had its say.
"""

import json
from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import _numtrace_native as native
import torch

from _numtrace.memory import (
    WORD,
    changed_bytes,
    first,
    offsets_of,
    read_bytes,
    require,
    word,
    words,
)

_FUNCTION, _BACKWARD, _USER = 0, 1, 7
_CALL_WORDS = 64
_IVALUE = 2 * WORD
_FIRST_MEMBER = 2 * WORD
# A value of each type, by the field of ObjectLayout that holds the type's tag.
_SCALARS = {
    "tag_double": 2.5,
    "tag_complex": 1 - 2j,
    "tag_int": 7,
    "tag_bool": True,
    "tag_string": "text",
    "tag_list": [3, 4],
    "tag_device": torch.device("cpu"),
    "tag_none": None,
}
_SCALARS_AS_JSON = [2.5, [1, -2], 7, True, "text", [3, 4], "cpu", None]

# Some of the fields of ObjectLayout in torch/abi.h, by name.
_Fields = dict[str, int]


class ScalarType(NamedTuple):
    name: str
    size: int


def _during(kind: int, moment: str, action: Callable[[], Any], read: Callable[[int], Any]) -> Any:
    """What `read` makes of the outermost at::RecordFunction that `action` opens."""
    calls: list[int] = []
    results = []

    def observer(now: str, name: str, call: int) -> None:
        calls.append(call)
        if now == moment and call == calls[0]:
            results.append(read(call))

    native.observe(kind, action, observer)
    require(bool(results), "the operator callback")
    return results[0]


def _lists(call: int) -> list[tuple[int, int, int, int]]:
    """Each word's offset, what it points to, itself and the word after it."""
    held = words(call, _CALL_WORDS)
    return [
        (i * WORD, word(start), start, after) for i, (start, after) in enumerate(pairwise(held))
    ]


def _call_layout(tensor: torch.Tensor, thread: int) -> _Fields:
    made = []
    at_start = _during(_FUNCTION, "start", lambda: tensor.transpose(0, 1), _lists)
    at_end = _during(_FUNCTION, "end", lambda: made.append(tensor.transpose(0, 1)), _lists)
    node = made[0].grad_fn
    in_backward = _during(
        _BACKWARD,
        "start",
        lambda: node(made[0].detach()),
        lambda call: words(call, _CALL_WORDS + 3),
    )
    # Unused parts of the object may hold stale pointers to these values, so neighbours count too.
    inputs = (
        offset
        for offset, head, _, count in at_start
        if (head, count, in_backward[offset // WORD - 1]) == (tensor._cdata, 3, node._sequence_nr())
    )
    outputs = (
        offset
        for offset, head, start, end in at_end
        if (head, end - start, in_backward[offset // WORD + 3]) == (made[0]._cdata, _IVALUE, thread)
    )
    at_inputs, at_outputs = first(inputs, "a call's inputs"), first(outputs, "a call's outputs")
    return {
        "call_inputs": at_inputs,
        "call_outputs": at_outputs,
        "call_sequence": at_inputs - WORD,
        "call_forward_thread": at_outputs + 3 * WORD,
    }


def _with_arguments(tensor: torch.Tensor, inputs: int, read: Callable[[int], Any]) -> list[Any]:
    """What `read` makes of the addresses of IValues that hold `tensor` and `_SCALARS`."""
    ranges = torch._C._autograd

    def action() -> None:
        handle = ranges._record_function_with_args_enter("numtrace", tensor, *_SCALARS.values())
        ranges._record_function_with_args_exit(handle)

    def read_all(call: int) -> list[Any]:
        start, count = words(call + inputs, 2)
        require(count == 1 + len(_SCALARS), "the number of a call's arguments")
        return [read(start + i * _IVALUE) for i in range(count)]

    return list(_during(_USER, "start", action, read_all))


def _keys(name: str) -> int:
    return int(torch._C.DispatchKeySet(torch._C._dispatch_key_parse(name)).raw_repr())


def _key_masks() -> _Fields:
    dense = _keys("Dense")
    wrappers = _keys("Meta") & ~dense
    for name in ("Python", "Functionalize", "FuncTorchBatched", "FuncTorchGradWrapper", "Batched"):
        wrappers |= _keys(name)
    return {
        "dense_key": dense,
        "cuda_key": _keys("CUDA") & ~dense,
        "wrapper_keys": wrappers,
        "no_data_keys": _keys("ZeroTensor") | _keys("NestedTensor"),
        "conjugate_key": _keys("Conjugate"),
        "negative_key": _keys("Negative"),
        "host_autocast_key": _keys("AutocastCPU"),
        "cuda_autocast_key": _keys("AutocastCUDA"),
    }


def _tensor_offsets(tensor: torch.Tensor) -> _Fields:
    keys = torch._C._dispatch_keys(tensor).raw_repr()
    storage = tensor.untyped_storage()
    require(word(tensor._cdata + _FIRST_MEMBER) == storage._cdata, "a tensor's storage")
    before = word(storage._cdata + WORD)
    reference = storage._weak_ref()
    counted = word(storage._cdata + WORD) - before
    storage._free_weak_ref(reference)
    require(counted == 1 << 32, "a storage's count of weak references")
    size = first(offsets_of(storage.nbytes(), storage._cdata, 12), "a storage's size")
    return {
        "tensor_keys": first(offsets_of(keys, tensor._cdata, 32), "a tensor's keys"),
        "storage_bytes": size,
        "storage_resizable": size + WORD + 1,
        "python_type": id(torch._C.TensorBase),
        "python_tensor": first(
            offsets_of(tensor._cdata, id(tensor), 8), "a Python tensor's own tensor"
        ),
    }


def _settings_offset(context: int) -> int:
    """The settings begin with the switch for cuDNN."""
    enabled = torch._C._get_cudnn_enabled()
    before = read_bytes(context, 2048)
    torch._C._set_cudnn_enabled(not enabled)
    after = read_bytes(context, 2048)
    torch._C._set_cudnn_enabled(enabled)
    return first(changed_bytes(before, after), "the place of the precision settings")


def scalar_types() -> list[ScalarType]:
    """Indexed by c10::ScalarType."""
    dtypes = (value for value in vars(torch).values() if type(value) is torch.dtype)
    by_number = {word(id(dtype) + object.__basicsize__) & 0xFF: dtype for dtype in dtypes}
    found = (by_number.get(number) for number in range(max(by_number) + 1))
    return [
        ScalarType(str(d).removeprefix("torch."), d.itemsize) if d else ScalarType("", 0)
        for d in found
    ]


def _prove(tensor: torch.Tensor, inputs: int) -> None:
    values = _with_arguments(tensor, inputs, native.read_value)[1:]
    require([json.loads(value) for value in values] == _SCALARS_AS_JSON, "a scalar argument")
    call = _during(_FUNCTION, "start", lambda: tensor.transpose(0, 1), native.read_call)
    require(call == ("int", 3), "an operator's overload")
    view = tensor.t()[1:]
    expected = (view.data_ptr(), "float64", [4, 3], [1, 5], False)
    require(native.read_tensor(view._cdata) == expected, "a tensor")
    borrowed = torch.frombuffer(bytearray(6), dtype=torch.int16)
    expected = (borrowed.data_ptr(), "int16", [3], [1], True)
    require(native.read_tensor(borrowed._cdata) == expected, "a tensor in borrowed memory")


def calibrate() -> None:
    context, thread = native.open_torch()
    # Loaded late, the library may find itself in any of the program's modes.
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch.inference_mode(False),
        torch.enable_grad(),
    ):
        tensor = torch.empty(3, 5, dtype=torch.float64, device="cpu", requires_grad=True)
        call = _call_layout(tensor, thread)
        inputs = call["call_inputs"]
        tags = _with_arguments(tensor, inputs, lambda value: word(value + WORD) & 0xFFFFFFFF)
        layout = SimpleNamespace(
            **call,
            **dict(zip(("tag_tensor", *_SCALARS), tags, strict=True)),
            **_tensor_offsets(tensor),
            **_key_masks(),
            string_size=32 if torch._C._GLIBCXX_USE_CXX11_ABI else WORD,
            context_settings=_settings_offset(context),
        )
        native.set_object_layout(layout)
        native.set_scalar_types(*scalar_types())
        _prove(tensor, inputs)
