"""Real models run in two correct ways: no kernel may be blamed."""

import functools

import pytest

TRAIN = "--steps 20"
SGD = "--steps 20 --optimizer sgd"
BF16 = "--steps 6 --optimizer sgd --dtype bfloat16"
SCALAR = "2.13 ATEN_CPU_CAPABILITY=default"
OTHER_KERNELS = "--attention eager --optimizer-style foreach --channels-last"

# The baseline's arguments (under torch 2.13), B's further arguments, B's torch and variables, and
# the verdict. It is `amplified` where rounding sends tokens to other experts.
QUICK = [
    ("gpt2 --steps 3", "--optimizer-style fused --attention math --checkpoint", "2.13", "rounding"),
    (f"gpt2 {TRAIN}", "--autocast", "2.13", "rounding"),
    (f"llama {BF16}", OTHER_KERNELS, "2.7", "rounding"),
    (f"bert {BF16}", OTHER_KERNELS, "2.7", "rounding"),
    (f"bert {TRAIN}", "--attention eager", "2.7", "rounding"),
    ("t5 --steps 3", "", SCALAR, "rounding"),
]
SLOW = [
    ("gpt2", "--compile", "2.13", "rounding"),
    ("gpt2", "--compile", "2.7", "rounding"),
    (f"gpt2 {TRAIN}", "--compile", "2.13", "rounding"),
    (f"gpt2 {TRAIN}", "--optimizer-style fused --attention math", "2.13", "rounding"),
    ("gpt2 --compile", "", "2.7", "rounding"),
    (f"llama {TRAIN}", "--checkpoint --attention eager", "2.13", "rounding"),
    (f"llama {SGD}", "--compile", "2.13", "rounding"),
    (f"t5 {TRAIN}", "--compile", "2.13", "rounding"),
    (f"moe {TRAIN}", "", SCALAR, "rounding"),
    (f"resnet {TRAIN}", "--channels-last --optimizer-style foreach", "2.13", "rounding"),
    (f"resnet {TRAIN}", "--compile", "2.13", "rounding"),
    *((f"{model} {BF16}", OTHER_KERNELS, "2.7", "rounding") for model in ("gpt2", "t5", "resnet")),
    (f"moe {BF16}", OTHER_KERNELS, "2.7", "amplified"),
]


@pytest.fixture(scope="module")
def record(numtrace, torch_env):
    @functools.cache
    def recorded(arguments, setting, program="zoo.py"):
        version, *variables = setting.split()
        command = torch_env(version).python(program, *arguments.split())
        return numtrace.record(command, env=dict(word.split("=") for word in variables))

    return recorded


@pytest.mark.parametrize(
    ("baseline", "variation", "setting", "verdict"),
    QUICK + [pytest.param(*pair, marks=pytest.mark.slow) for pair in SLOW],
)
def test_no_kernel_is_blamed(numtrace, record, baseline, variation, setting, verdict):
    diff = numtrace.diff(record(baseline, "2.13"), record(f"{baseline} {variation}", setting))
    assert diff.verdict == verdict, diff.text
    for side in diff.report["coverage"].values():
        assert side["compared"] >= 0.8 * side["ops"], diff.text
    step = diff.report["sensitivity"]["blind_from_step"]
    assert step is None or f"from step {step} on" in diff.text


@pytest.mark.parametrize(
    ("baseline", "variation", "setting", "verdict"),
    # Under autocast, `remainder` jumps by its whole divisor.
    [("", "--channels-last", "2.6", "rounding"), ("", "--autocast", "2.13", "amplified")]
    + [
        pytest.param(
            f"--no-rnn --dtype {dtype}", "--compile", version, "rounding", marks=pytest.mark.slow
        )
        for dtype, version in (("float32", "2.7"), ("bfloat16", "2.13"))
    ],
)
def test_no_kind_of_layer_is_blamed(numtrace, record, baseline, variation, setting, verdict):
    a = record(baseline, "2.13", "layers.py")
    diff = numtrace.diff(a, record(f"{baseline} {variation}", setting, "layers.py"))
    assert diff.verdict == verdict, diff.text
    for side in diff.report["coverage"].values():
        assert side["compared"] >= 0.95 * side["ops"], diff.text


@pytest.mark.slow
def test_compiled_gpt2_has_nine_tenths_of_its_kernel_outputs_compared(numtrace, record):
    diff = numtrace.diff(record("gpt2", "2.13"), record("gpt2 --compile", "2.13"))
    compiled = diff.report["coverage"]["b"]
    assert compiled["kernel_outputs_compared"] >= 0.9 * compiled["kernel_outputs"] > 0
    listed = sum(e["count"] for e in compiled["uncompared"] if "kernel" in e["reason"])
    left = compiled["kernel_outputs"] - compiled["kernel_outputs_compared"]
    assert listed == left + compiled["kernel_scratch"]
