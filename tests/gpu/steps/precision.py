"""Other kernels for the same mathematics."""

from runs import ask_torch, together, workload

from steps.registry import Skipped, step


@step(25)
def tf32(bench):
    bench.blame(*bench.record("train", "", "tf32"), "aten::", kind="argument")
    return "reported as a setting"


@step(25)
def attention(bench):
    math, efficient = bench.record("train", "math", "efficient")
    bench.require_operator(efficient, "_scaled_dot_product_efficient_attention_backward")
    return bench.agree(math, efficient)


@step(25)
def flash_attention(bench):
    efficient, flash = bench.record("train", "bfloat16 efficient", "bfloat16 flash")
    bench.require_operator(flash, "_scaled_dot_product_flash_attention_backward")
    return bench.agree(efficient, flash)


@step(25)
def optimizers(bench):
    foreach, for_loop, fused = bench.record("train", "", "for-loop", "fused")
    bench.require_operator(fused, "_fused_adamw_")
    return f"{bench.agree(for_loop, foreach)}, {bench.agree(foreach, fused)}"


def against_native_kernels(bench, layer):
    def record(way):
        return bench.record_command(way, workload("cudnn_layers", f"{layer} {way} {ways[way]}"))

    ways = {"cudnn": "", "native": "", "cpu": "native"}
    cudnn, native, cpu = together(record, *ways)
    remark = f"{bench.agree(native, cudnn)}, {bench.agree(cpu, native)} against the CPU"
    return remark + ("; the stand-in has no cuDNN" if bench.is_rehearsal else "")


@step(30)
def convolution(bench):
    return against_native_kernels(bench, "convolution")


@step(30)
def lstm(bench):
    return against_native_kernels(bench, "lstm")


@step(30)
def fp8(bench):
    if ask_torch("torch.cuda.get_device_capability()") < [8, 9]:
        raise Skipped("needs sm_89")
    exact, rounded, faulty = bench.record("fp8", "", "rounded", "rounded fault")
    bench.agree(exact, rounded)
    bench.blame(exact, faulty, "aten::_scaled_mm")
    return "a doubled product is found"


@step(25)
def unset_results(bench):
    return bench.agree(*bench.record("unset_results", "clean", "poisoned"))
