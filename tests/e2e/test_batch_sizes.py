"""Greedy decoding with a small Llama, compared between batch sizes."""

import functools

import pytest


@pytest.fixture(scope="module")
def decode(numtrace, torch):
    @functools.cache
    def record(batch, *flags, stated=True):
        command = torch.python("near_ties.py", batch, *flags)
        return numtrace.record(command, *(["--samples", batch] if stated else []))

    return record


def differences(finding):
    return {entry["what"].split()[0]: (entry["a"], entry["b"]) for entry in finding["differences"]}


def test_a_flipped_token_is_amplified_rounding(numtrace, decode):
    a, b = decode(1, "--twins"), decode(4, "--twins")
    tokens = enumerate(zip(a.stdout.split(), b.stdout.split(), strict=True))
    flips = [(step, pair) for step, pair in tokens if pair[0] != pair[1]]
    if not flips:
        pytest.skip("this processor's kernels flip no token")
    diff = numtrace.diff(a, b)
    assert diff.verdict == "amplified"
    (finding,) = diff.findings
    assert finding["ops"] == ["aten::argmax"]
    assert (finding["step"], differences(finding)["choice"]) == flips[0]
    assert all(float(margin) < 1e-6 for margin in differences(finding)["margin"])
    assert diff.report["first_harmless"]["op"] in ("aten::mm", "aten::bmm")


def test_other_padding_blames_no_kernel(numtrace, decode):
    diff = numtrace.diff(decode(1), decode(4, "--ragged"))
    assert diff.verdict == "rounding", diff.text


def test_a_fault_before_other_padding_is_still_named(numtrace, torch):
    def record(batch, eps):
        program = (
            f"import torch; torch.manual_seed(0); norm = torch.nn.LayerNorm(24, {eps});"
            f"data = torch.randn(3, 9, 24)[:{batch}];"
            f"[norm(data[:, :length].clone()).tolist() for length in (5, 6 + {batch})]"
        )
        return numtrace.record(torch.python("-c", program), "--samples", batch)

    diff = numtrace.diff(record(1, 1e-5), record(3, 0.1))
    assert [(f["ops"], f["occurrences"]) for f in diff.findings] == [
        (["aten::native_layer_norm"], 1)
    ]


@pytest.mark.slow
def test_without_near_ties_four_against_eight_is_no_finding(numtrace, decode):
    diff = numtrace.diff(decode(4), decode(8))
    assert diff.verdict in ("identical", "rounding")
    coverage = diff.report["coverage"]["a"]
    assert coverage["compared"] > 0.95 * coverage["ops"]


@pytest.mark.slow
def test_batch_sizes_need_not_be_stated(numtrace, decode):
    assert numtrace.diff(decode(4, stated=False), decode(8, stated=False)).verdict == "rounding"
