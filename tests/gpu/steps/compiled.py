"""Triton's kernels, generated and hand-written."""

from runs import HARMLESS, require

from steps.registry import step


@step(90)
def compiled(bench):
    eager, cold = bench.record("train", "", "compile")
    [warm] = bench.record("train", "compile again")
    coverage = bench.diff(eager, cold, *HARMLESS)["coverage"]["b"]
    require(coverage["kernel_outputs"], "no generated kernel was recorded")
    bench.agree(cold, warm)
    return f"{coverage['kernel_outputs_compared']} of {coverage['kernel_outputs']} outputs compared"


@step(70)
def autocast(bench):
    return bench.agree(*bench.record("train", "bfloat16", "bfloat16 compile"))


@step(70)
def reduce_overhead(bench):
    eager, graphed = bench.record("train", "", "reduce-overhead")
    require("cuGraphLaunch" in bench.show(graphed, "step=2"), "no replay was recorded")
    return bench.agree(eager, graphed)


@step(35)
def triton_fault(bench):
    good, tuned, faulty = bench.record("triton_layer", "", "autotuned", "fault")
    bench.diff(good, tuned, "identical")
    bench.blame(good, faulty, "double")
    return "the kernel is blamed"


@step(60)
def triton_compiled(bench):
    variants = ("clean", "compile clean", "compile poisoned", "compile clean fault")
    eager, clean, poisoned, faulty = bench.record("triton_layer", *variants)
    bench.diff(clean, poisoned, "identical")
    bench.agree(eager, clean)
    bench.blame(clean, faulty, "double")
    return "the kernel is blamed"


@step(80)
def flex_attention(bench):
    clean, poisoned = bench.record("flex", "clean", "poisoned")
    listing = bench.require_operator(clean, "triton_tem_*")
    for name in ("arg_LSE", "arg_DQ", "arg_DV"):
        require(f"output {name}" in listing, f"{name} is no output")
    return bench.diff(clean, poisoned, "identical")["verdict"]


@step(60)
def layer_norm(bench):
    eager, compiled = bench.record("layer_norm", "", "compile")
    listing = bench.show(compiled, "op=triton_*,module=1,phase=backward")
    require("output ws_ptr" in listing, "the partial sums are no output")
    return bench.agree(eager, compiled)


@step(90)
def generate(bench):
    eager, compiled = bench.record("generate", "", "compile")
    require(eager.printed == compiled.printed, "the tokens differ")
    return bench.agree(eager, compiled)
