"""Which of its pointers a Triton kernel reads and writes."""

import runpy
import textwrap

import pytest
from harness import ROOT

follow = runpy.run_path(ROOT / "inject/torch/python/_numtrace/pointer_use.py")["follow"]

HELPERS = """
def put(place, value, ENABLED=True):
    if not ENABLED:
        return
    tl.store(place, value)

def advance(place):
    return place + 1

def forever(place):
    forever(place)
"""


def use_of(body):
    kernel = "def kernel(a, b, n, absent, FLAG):\n" + textwrap.indent(body, "    ")
    return follow(kernel, [HELPERS], "ab", {"FLAG": False, "absent": None})


@pytest.mark.parametrize(
    ("body", "loaded", "stored"),
    [
        ("tl.store(a + n, tl.load(b + n))", "b", "a"),
        ("tl.store(value=1, pointer=b)", "", "b"),
        ("tl.store(a + tl.load(b), 1)", "b", "a"),
        ("tl.store(a, tl.load(a).to(b.dtype.element_ty))", "a", "a"),
        ("tl.atomic_add(a, 1)", "a", "a"),
        ("p, q = b, a\np += n\ntl.store(p, tl.load(q))", "a", "b"),
        ("p = a\np = b\ntl.store(p, 1)", "", "b"),
        ("p = a\nif n:\n    p = b\ntl.store(p, 1)", "", "ab"),
        ("p = a\nfor i in range(n):\n    tl.store(p, 1)\n    p = b", "", "ab"),
        ("if FLAG:\n    tl.store(a, 1)\nelse:\n    tl.store(b, 1)", "", "b"),
        ("LOCAL: tl.constexpr = False\nif LOCAL:\n    tl.store(a, 1)", "", ""),
        ("on = False\nif n:\n    on = True\nif on:\n    tl.store(a, 1)", "", "a"),
        ("tl.store(a if FLAG else b, 1)", "", "b"),
        ("tl.store(tl.make_block_ptr(base=a, shape=(n,)), 1)", "", "a"),
        ("tl.make_tensor_descriptor(a).store([0], b.load([0]))", "b", "a"),
        ("put(advance(a), tl.load(b))", "b", "a"),
        ("put(a, 1, ENABLED=FLAG)", "", ""),
        ("if absent is not None:\n    tl.store(absent, 1)", "", ""),
        ("unknown(a)", "a", "a"),
        ("forever(b)", "b", "b"),
    ],
)
def test_pointers_are_followed_to_their_loads_and_stores(body, loaded, stored):
    use = use_of(body)
    assert (use.loaded, use.stored, use.stores_elsewhere) == (set(loaded), set(stored), False)


def test_a_store_through_a_loaded_address_is_noticed():
    use = use_of("tl.store(tl.load(a).to(tl.pointer_type(tl.float32)), 1)")
    assert (use.loaded, use.stored, use.stores_elsewhere) == ({"a"}, set(), True)


def test_a_store_to_a_tensor_that_was_left_out_is_not():
    assert not use_of("if n:\n    tl.store(absent + n, 1)").stores_elsewhere
