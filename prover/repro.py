"""Replays the operators that numtrace blamed, on the tensors that they were given.

    python repro.py    exit status 1: the fault shows here; 0: it does not; 2: the replay failed

region.json lists each run's calls. Their tensors are in data/, raw and in row-major order.
The result is held against a float64 evaluation that was saved beside them.
"""

import argparse
import json
import math
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

HERE = Path(__file__).resolve().parent
Spec = dict[str, Any]  # A part of region.json.
VIEW_KEYS = ("sizes", "strides", "offset", "conjugate", "negative")


def read(name: str, dtype: torch.dtype) -> Tensor:
    return torch.frombuffer(bytearray((HERE / name).read_bytes()), dtype=dtype)


def viewed(spec: Spec, tensor: Tensor) -> Tensor:
    """Memory as a conjugate or negative view shows it. Applied twice, it gives the memory again."""
    tensor = tensor.conj() if spec["conjugate"] else tensor
    return torch._neg_view(tensor) if spec["negative"] else tensor


def resolved(tensor: Tensor) -> Tensor:
    return tensor.resolve_conj().resolve_neg()


def as_float64(tensor: Tensor) -> Tensor:
    tensor = resolved(tensor)
    scalars = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return scalars.detach().cpu().double().flatten()


def extent(spec: Spec) -> int:
    """The elements of storage from a tensor's first to its last."""
    if 0 in spec["sizes"]:
        return 0
    return 1 + sum((n - 1) * step for n, step in zip(spec["sizes"], spec["strides"], strict=True))


def lay_out(spec: Spec, pieces: list[tuple[Spec, Tensor]]) -> Tensor:
    """Writes the pieces to new storage, each where it was recorded, and takes the view `spec`."""
    specs = [spec, *(place for place, _ in pieces)]
    start = min(place["offset"] for place in specs)
    size = max(place["offset"] + extent(place) for place in specs) - start
    storage = pieces[0][1].new_zeros(size)
    positions = torch.arange(size, device=storage.device)
    for place, tensor in pieces:
        where = positions.as_strided(place["sizes"], place["strides"], place["offset"] - start)
        storage[where.flatten()] = resolved(viewed(place, tensor)).flatten()
    return viewed(spec, storage.as_strided(spec["sizes"], spec["strides"], spec["offset"] - start))


def plain_attention(**arguments: Any) -> Tensor:
    """Fused attention kernels have no float64 form, or the same flaws in it."""
    query, key, value = arguments["query"], arguments["key"], arguments["value"]
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return torch.nn.functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=arguments.get("attn_mask", arguments.get("attn_bias")),
            is_causal=arguments.get("is_causal", False),
            scale=arguments.get("scale"),
            enable_gqa=query.shape[-3] != key.shape[-3],
        )


class Replay:
    """One run's calls: as recorded, or in float64 on contiguous copies."""

    def __init__(self, recipe: Spec, float64: bool = False) -> None:
        self.recipe = recipe
        self.float64 = float64
        self.written: dict[int, tuple[Spec, Tensor]] = {}

    def dtype(self, name: str) -> torch.dtype:
        dtype = getattr(torch, name)
        if self.float64 and dtype.is_complex:
            return torch.complex128
        return torch.float64 if self.float64 and dtype.is_floating_point else dtype

    @staticmethod
    def device(name: str) -> str:
        return name if torch.cuda.is_available() else "cpu"

    def saved_specs(self) -> Iterator[Spec]:
        inputs = [spec for call in self.recipe["calls"] for spec in call["inputs"]]
        return (spec for spec in [*inputs, self.recipe["result"]] if "file" in spec)

    def load(self) -> list[Tensor]:
        tensors = []
        for spec in self.saved_specs():
            saved = read(spec["file"], getattr(torch, spec["dtype"]))
            saved = saved.to(self.device(spec["device"]), self.dtype(spec["dtype"]))
            tensors.append(lay_out(spec, [(spec, saved)]))
        return tensors

    def blank(self, spec: Spec) -> Tensor:
        dtype, device = self.dtype(spec["dtype"]), self.device(spec["device"])
        storage = torch.zeros(extent(spec), dtype=dtype, device=device)
        return storage.as_strided(spec["sizes"], spec["strides"])

    def fetch(self, spec: Spec, loaded: dict[str, Tensor]) -> Tensor:
        pieces = [self.written[writer] for writer in spec["writers"]]
        if "file" in spec:
            saved = loaded[spec["file"]]
            return lay_out(spec, [(spec, saved), *pieces]) if pieces else saved
        if len(pieces) != 1:
            return lay_out(spec, [(spec, self.blank(spec)), *pieces])
        place, whole = pieces[0]
        if all(place[key] == spec[key] for key in VIEW_KEYS):
            return whole
        offset = whole.storage_offset() + spec["offset"] - place["offset"]
        return viewed(spec, viewed(place, whole).as_strided(spec["sizes"], spec["strides"], offset))

    def scalar(self, value: Any, kind: str) -> Any:
        if isinstance(value, list):
            if kind in ("number", "Scalar", "complex"):
                return complex(*map(float, value))
            return [self.scalar(item, "") for item in value]
        if not isinstance(value, str) or "str" in kind:
            return value
        if "Device" in kind:
            return torch.device(self.device(value))
        if "ScalarType" in kind:
            return self.dtype(value)
        return float(value) if value in ("nan", "inf", "-inf") else getattr(torch, value)

    def tensors(self, call: Spec, argument: Any, loaded: dict[str, Tensor]) -> Any:
        def named(role: str) -> list[Spec]:
            return [spec for spec in call[role] if spec["name"] == argument.name]

        found = {
            spec["index"]: self.blank(spec) for spec in named("outputs") if not named("inputs")
        }
        found |= {spec["index"]: self.fetch(spec, loaded) for spec in named("inputs")}
        if self.float64:
            found = {i: t.clone(memory_format=torch.contiguous_format) for i, t in found.items()}
        kind = str(argument.type)
        if kind.startswith("List"):
            return [found.get(index) for index in range(max(found, default=-1) + 1)]
        if found or kind.startswith("Optional"):
            return found.get(0)
        return self.blank(call["outputs"][0])  # As in ones_like, only its shape matters.

    def call(self, call: Spec, loaded: dict[str, Tensor]) -> None:
        namespace, name = call["op"].split("::")
        op = getattr(getattr(getattr(torch.ops, namespace), name), call["overload"] or "default")
        arguments = {}
        for argument in op._schema.arguments:
            if "Tensor" in str(argument.type):
                arguments[argument.name] = self.tensors(call, argument, loaded)
            elif argument.name in call["arguments"]:
                value = call["arguments"][argument.name]
                arguments[argument.name] = self.scalar(value, str(argument.real_type))
        if self.float64 and "half_to_float" in arguments:
            arguments["half_to_float"] = False
        if self.float64 and name.startswith("_scaled_dot_product") and "backward" not in name:
            results = plain_attention(**arguments)
        else:
            # `self` cannot be passed by name.
            first = [a.name for a in op._schema.arguments if not a.kwarg_only]
            last = {key: value for key, value in arguments.items() if key not in first}
            results = op(*(arguments.get(key) for key in first), **last)
        returned = list(flatten(results))
        for spec in call["outputs"]:
            tensors = (
                list(flatten(arguments[spec["name"]])) if spec["name"] in arguments else returned
            )
            if spec["index"] < len(tensors) and tensors[spec["index"]] is not None:
                self.keep(spec, tensors[spec["index"]])

    def keep(self, spec: Spec, tensor: Tensor) -> None:
        if tensor.numel() != math.prod(spec["sizes"]):
            return  # A note for the backward pass, which has another form here.
        tensor = tensor.to(self.dtype(spec["dtype"]))
        if list(tensor.stride()) != spec["strides"]:
            tensor = lay_out(spec, [(spec, tensor)])
        self.written[spec["id"]] = (spec, tensor)

    def __call__(self, *saved: Tensor) -> Tensor:
        loaded = {spec["file"]: t for spec, t in zip(self.saved_specs(), saved, strict=True)}
        for call in self.recipe["calls"]:
            self.call(call, loaded)
        return self.fetch(self.recipe["result"], loaded)


def flatten(value: Any) -> Iterator[Tensor | None]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from flatten(item)
    elif value is None or isinstance(value, Tensor):
        yield value


def describe(call: Spec) -> str:
    words = [
        f"{s['name']}={s['dtype']}{s['sizes']} strides {s['strides']}"
        + "".join(f" {flag}" for flag in ("conjugate", "negative") if s[flag])
        for s in call["inputs"]
    ]
    words += [f"{name}={value}" for name, value in call["arguments"].items()]
    return f"{call['op']}({', '.join(words)})"


def error(result: Tensor, expected: Tensor) -> float:
    """Relative L2, and infinite if NaN or inf are in different places."""
    finite = expected.isfinite()
    if not torch.equal(finite, result.isfinite()) or not torch.equal(
        expected.isnan(), result.isnan()
    ):
        return math.inf
    scale = max(result[finite].norm(), expected[finite].norm(), sys.float_info.min)
    return float((result - expected)[finite].norm() / scale)


def run_suspect(region: Spec) -> Tensor:
    replay = Replay(region[region["replay"]])
    settings = replay.recipe["calls"][-1]["settings"]
    precision = {"tf32": "high", "bf16": "medium"}.get(settings.get("matmul"), "highest")
    torch.set_float32_matmul_precision(precision)
    torch.backends.cudnn.allow_tf32 = settings.get("conv") == "tf32"
    print(f"torch {torch.__version__}" + (", under torch.compile" if region["compile"] else ""))
    for call in replay.recipe["calls"]:
        print(" ", describe(call))
    if not region["compile"]:
        return replay(*replay.load())
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(lambda *saved: replay(*saved))(*replay.load())
    return torch.compile(graph)(*replay.load())


def show_fault(region: Spec) -> bool:
    print(region["summary"])
    result = as_float64(run_suspect(region))
    expected = read(region["expected"], torch.float64)
    distance = error(result, expected)
    print(f"error against float64: {distance:.2g}; rounding explains {region['tolerance']:.2g}")
    if distance <= region["tolerance"]:
        print("the fault does not show")
        return False
    gaps = (result - expected).abs().nan_to_num(math.inf)
    gaps[(result == expected) | (result.isnan() & expected.isnan())] = 0
    worst = int(gaps.argmax())
    print(f"the fault shows: element {worst} is {result[worst]:.9g}, not {expected[worst]:.9g}")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--float64", choices="ab", help="only save that run's calls' float64 result"
    )
    side = parser.parse_args().float64
    region = json.loads((HERE / "region.json").read_text())
    if side is None:
        return int(show_fault(region))
    replay = Replay(region[side], float64=True)
    result = as_float64(replay(*replay.load()))
    raw = bytearray(result.nbytes)
    torch.frombuffer(raw, dtype=torch.float64).copy_(result)
    (HERE / f"data/{side}-float64.bin").write_bytes(raw)
    return 0


if __name__ == "__main__":
    try:
        with torch.no_grad():
            sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
