"""Real models run in two correct ways: no kernel may be blamed."""

import functools

import pytest

TRAIN = "--steps 20"
SGD = "--steps 20 --optimizer sgd"
BF16 = "--steps 6 --optimizer sgd --dtype bfloat16"
AVX2 = "2.13 ATEN_CPU_CAPABILITY=avx2"

# The baseline's arguments (under torch 2.13), B's further arguments, and B's torch and variables.
QUICK = [("gpt2 --steps 3", "--optimizer-style fused --attention math --checkpoint", "2.13")]
SLOW = [
    ("gpt2", "--compile", "2.13"),
    ("gpt2", "--compile", "2.7"),
    (f"gpt2 {TRAIN}", "--compile", "2.13"),
    (f"gpt2 {TRAIN}", "--optimizer-style fused --attention math", "2.13"),
    (f"gpt2 {TRAIN}", "--autocast", "2.13"),
    ("gpt2 --compile", "", "2.7"),
    (f"llama {TRAIN}", "--checkpoint --attention eager", "2.13"),
    (f"llama {SGD}", "--compile", "2.13"),
    (f"bert {TRAIN}", "--attention eager", "2.7"),
    (f"t5 {TRAIN}", "", AVX2),
    (f"t5 {TRAIN}", "--compile", "2.13"),
    (f"moe {TRAIN}", "", AVX2),
    (f"resnet {TRAIN}", "--channels-last --optimizer-style foreach", "2.13"),
    (f"resnet {TRAIN}", "--compile", "2.13"),
    *(
        (f"{model} {BF16}", "--attention eager --optimizer-style foreach --channels-last", "2.7")
        for model in ("gpt2", "llama", "bert", "t5", "moe", "resnet")
    ),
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
    ("baseline", "variation", "setting"),
    QUICK + [pytest.param(*pair, marks=pytest.mark.slow) for pair in SLOW],
)
def test_no_kernel_is_blamed(numtrace, record, baseline, variation, setting):
    diff = numtrace.diff(record(baseline, "2.13"), record(f"{baseline} {variation}", setting))
    assert diff.verdict in ("identical", "rounding", "amplified"), diff.text
    for side in diff.report["coverage"].values():
        assert side["compared"] >= 0.8 * side["ops"], diff.text
    step = diff.report["sensitivity"]["blind_from_step"]
    assert step is None or f"from step {step} on" in diff.text


@pytest.mark.parametrize(
    ("baseline", "variation", "setting"),
    [("", "--channels-last", "2.6"), ("", "--autocast", "2.13")]
    + [
        pytest.param(f"--no-rnn --dtype {dtype}", "--compile", version, marks=pytest.mark.slow)
        for dtype, version in (("float32", "2.7"), ("bfloat16", "2.13"))
    ],
)
def test_no_kind_of_layer_is_blamed(numtrace, record, baseline, variation, setting):
    a = record(baseline, "2.13", "layers.py")
    diff = numtrace.diff(a, record(f"{baseline} {variation}", setting, "layers.py"))
    assert diff.verdict in ("rounding", "amplified"), diff.text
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
