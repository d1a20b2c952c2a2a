"""The steps of gpu-check, the riskiest assumptions first. Each returns a remark for the table."""

import json
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from runs import HERE, Trace, require, run, together

STEPS = {}
HARMLESS = ("identical", "rounding")


class Skipped(Exception):
    pass


class BelowTarget(Exception):
    pass


@dataclass
class Step:
    function: object
    seconds: int
    needs_gpu: bool


def step(seconds, needs_gpu=False):
    def register(function):
        STEPS[function.__name__.replace("_", "-")] = Step(function, seconds, needs_gpu)
        return function

    return register


@step(30)
def fingerprints(bench):
    """The kernel against the reference."""
    env = {} if bench.on_gpu else {"LD_LIBRARY_PATH": bench.prefix / "tests/stand_in"}
    agreed = run(bench.prefix / "tests/kernel_check", "agree", env=env).strip()
    return agreed + ("" if bench.on_gpu else ", on the stand-in driver")


@step(60)
def injection(bench):
    """The bare command, with no other variable."""
    variable = "CUDA_INJECTION64_PATH" if bench.on_gpu else "LD_PRELOAD"
    run(*bench.workload("train", ranks=1), env={variable: bench.prefix / "lib/libnumtrace.so"})
    found = {path.name.partition(".")[0] + ".h5" for path in Path().glob("numtrace-*.h5*")}
    require(len(found) == 1, f"{len(found)} traces were begun")
    trace = Trace(Path(found.pop()), "")
    operators = bench.diff(trace, trace, "identical")["coverage"]["a"]["ops"]
    kernels = bench.kernels_launched(trace)
    require(kernels or not bench.on_gpu, "no launch was recorded")
    return f"{operators} operators, {kernels} kernels"


@step(40)
def same_bits(bench):
    """Traced equals untraced, and a rerun on poisoned memory is identical."""

    def start(variant):
        if not variant:
            return run(*bench.workload("train"))
        env = {"MALLOC_PERTURB_": len(variant)}
        return bench.record_command(variant, bench.workload("train", variant), env=env)

    untraced, clean, poisoned = together(start, "", "clean", "poisoned")
    require(untraced == clean.printed, "tracing changed the weights")
    return f"{bench.diff(clean, poisoned, 'identical')['coverage']['a']['compared']} compared"


@step(40, needs_gpu=True)
def graphs(bench):
    """Replays equal eager calls, and a fault in the hundredth is found."""
    eager, graphed, faulty = bench.record("graph", "eager", "graphed", "fault")
    bench.diff(eager, graphed, *HARMLESS)
    bench.blame(graphed, faulty, "check::late", replay=99)
    return "fault found in replay 99, counted from 0"


@step(50, needs_gpu=True)
def without_pytorch(bench):
    """Launches from CUPTI's callbacks, in a program built with and without --use_fast_math."""
    nvcc = shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    if not nvcc:
        raise Skipped("no nvcc")

    # A toolkit may lack CUPTI, but PyTorch's wheels bring it.
    cupti = Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib/libcupti.so.1*")
    folders = [os.environ.get("LD_LIBRARY_PATH"), *(str(path.parent) for path in cupti)]
    env = {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}

    def build_and_record(name):
        flags = ["--use_fast_math"] * (name == "fast")
        run(nvcc, "-arch=native", *flags, HERE / "rotary.cu", "-o", name)
        return bench.record_command(name, [f"./{name}"], "--cuda-buffers", "auto", env=env)

    bench.blame(*together(build_and_record, "exact", "fast"), "embed(")
    return "embed() is blamed"


@step(60)
def collectives(bench):
    """DistributedDataParallel runs to its end, twice alike."""
    count = "import torch; print(torch.cuda.device_count())"
    gpus = int(run(sys.executable, "-c", count)) if bench.on_gpu else 2
    ranks = min(gpus, 2)
    a, b = together(
        lambda name: bench.record_command(name, bench.workload("distributed", ranks=ranks)), *"ab"
    )
    bench.diff(a, b, "identical")
    require("allreduce" in bench.numtrace("show", a.path, "-s", "op=c10d*"), "no all-reduce")
    copies = bench.numtrace("show", a.path, "-s", "op=copy_,phase=backward")
    require("aten::copy_" in copies, "the copies of the reduced gradients were not recorded")
    return f"{'NCCL' if bench.on_gpu else 'gloo'}, {'2 ranks' if ranks == 2 else 'only 1 rank'}"


@step(40)
def planted_faults(bench):
    """In forward, in backward and on a second stream."""
    good, forward, backward, stream = bench.record(
        "planted", "none", "forward", "backward", "stream"
    )
    bench.blame(good, forward, "check::forward")
    bench.blame(good, backward, "check::backward", phase="backward")
    bench.blame(good, stream, "check::stream")
    return "3 of 3 found" + ("" if bench.on_gpu else ", with no second stream")


@step(90)
def substitution(bench):
    """Given A's tensors, on two streams and on autograd's thread, B ends with A's bits."""
    good, faulty = bench.record("planted", "none", "forward")
    prove = ["prove", good.path, faulty.path, "--lockstep", "--yes", "--json", "proof.json"]
    bench.numtrace(*prove, "--out", "proof", statuses=(1,))
    blamed = [finding["ops"] for finding in json.loads(Path("proof.json").read_text())["findings"]]
    require(blamed == [["check::forward"]], f"lockstep blamed {blamed}")
    require(good.printed in Path("proof/logs/2-B.log").read_text(), "B did not end as A did")
    return "B ends with A's bits"


@step(40, needs_gpu=True)
def triton_fault(bench):
    """A hand-written kernel, outside any operator."""
    bench.blame(*bench.record("hand_written", "good", "fault"), "double")
    return "the kernel is blamed"


@step(40, needs_gpu=True)
def launches(bench):
    """As many kernels as torch.profiler counts in a separate run."""
    [trace] = bench.record("launches", "traced")
    seen, counted = bench.kernels_launched(trace), int(run(*bench.workload("launches", "profiled")))
    require(seen == counted, f"{seen} seen, but torch.profiler counts {counted}")
    return f"{seen} of {counted}"


@step(40, needs_gpu=True)
def tf32(bench):
    """On in one run only, it is reported as an argument."""
    off, on = bench.record("train", "ieee", "tf32")
    bench.blame(off, on, "aten::", kind="argument")
    return "reported as a setting"


@step(40)
def attention(bench):
    """The math backend against a fused one."""
    return bench.diff(*bench.record("train", "math", "fused"), *HARMLESS)["verdict"]


@step(120)
def compiled(bench):
    """Eager against torch.compile, and a cold cache against a warm one."""
    eager, cold = bench.record("compiled", "eager", "cold")
    [warm] = bench.record("compiled", "warm")
    coverage = bench.diff(eager, cold, *HARMLESS)["coverage"]["b"]
    require(coverage["kernel_outputs"], "no generated kernel was recorded")
    bench.diff(cold, warm, *(HARMLESS if bench.on_gpu else ["identical"]))
    return f"{coverage['kernel_outputs_compared']} of {coverage['kernel_outputs']} outputs compared"


@step(70, needs_gpu=True)
def reduce_overhead(bench):
    """torch.compile's own graphs."""
    traces = bench.record("reduce_overhead", "default", "reduce-overhead")
    return bench.diff(*traces, *HARMLESS)["verdict"]


@step(30, needs_gpu=True)
def bandwidth(bench):
    """Against a copy on the device; the target is 80%."""
    lines = run(bench.prefix / "tests/kernel_check", "bandwidth").splitlines()
    shares = {dtype: float(share) for dtype, share in map(str.split, lines)}
    remark = ", ".join(f"{dtype} {share:.0%}" for dtype, share in shares.items()) + " of a copy"
    if min(shares.values()) < 0.8:
        raise BelowTarget(remark + "; target 80%")
    return remark


@step(80)
def overhead(bench):
    """A GPT-2 training step; the target is 1.25 times the untraced one."""
    untraced = float(run(*bench.workload("gpt2")))
    trace = bench.record_command("gpt2", bench.workload("gpt2"))
    bench.diff(trace, trace, "identical")
    if not bench.on_gpu:
        return "ran; a CPU gives no figure for a GPU"
    remark = f"{float(trace.printed) / untraced:.2f}x of {1000 * untraced:.0f} ms"
    if float(trace.printed) > 1.25 * untraced:
        raise BelowTarget(remark + "; target 1.25x")
    return remark
