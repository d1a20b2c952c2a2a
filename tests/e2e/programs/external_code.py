"""Code that writes tensors without being an operator. Arguments: FOLDER AMOUNT PART..."""

import contextlib
import ctypes
import sys
from pathlib import Path

import torch
from torch import nn

folder, amount = Path(sys.argv[1]), float(sys.argv[2])
sys.path.insert(0, str(folder))
x = torch.ones(4096)


def extension():
    import raw_kernels

    out = torch.zeros(4096)
    raw_kernels.poke(x, out, amount)  # extension
    out.max()  # after the extension
    raw_kernels.between_operators(x)  # between operators
    raw_kernels.only_operators(x)  # only operators
    with contextlib.suppress(TypeError):
        raw_kernels.poke(x)


def through_ctypes():
    out = torch.zeros(4096)
    pointers = [ctypes.cast(t.data_ptr(), ctypes.POINTER(ctypes.c_float)) for t in (x, out)]
    ctypes.CDLL(folder / "raw_kernels.so").poke(*pointers, ctypes.c_float(amount))  # ctypes
    out.max()  # after ctypes


def poke_in_memory(out):
    ctypes.c_float.from_address(out.data_ptr() + 6000).value = 2


def undeclared():
    library = torch.library.Library("test", "DEF")
    library.define("count(Tensor counter) -> Tensor")
    library.impl("count", lambda counter: counter[1500].add_(amount).clone(), "CPU")
    counter = torch.zeros(4096)
    torch.ops.test.count(counter)  # undeclared
    counter.max()  # after the custom operator

    library.define("poke(Tensor out) -> ()")
    library.impl("poke", poke_in_memory, "CompositeImplicitAutograd")
    out = torch.zeros(4096)
    torch.ops.test.poke(out)  # for any device


SCRIPT = """
def gate(x, weight):
    return (x.cumsum(1) * weight + 1).cumsum(1).neg() * 3
"""


def fused_script():
    torch._C._jit_override_can_fuse_on_cpu(True)
    torch._C._jit_set_te_must_use_llvm_cpu(False)
    return torch.jit.CompilationUnit(SCRIPT).gate


def torchscript():
    gate = fused_script()
    rows, weight = torch.ones(2, 4), torch.full([4], 2.0)
    for _ in range(3):
        gate(rows, weight)
    gate(rows, weight)  # script


def torchscript_training():
    gate, weight = fused_script(), torch.ones(4, requires_grad=True)
    for _ in range(4):
        gate(torch.ones(2, 4), weight).sum().backward()


class Counting(nn.Module):
    def forward(self, x, counter):
        counter[1500] += amount
        return x * amount


def run_graph(graph):
    counter = torch.zeros(4096)
    for _ in range(2):
        result = graph(x, counter)
    (result.max(), counter.max())  # after the graph


def cpp_wrapper():
    run_graph(torch.compile(Counting(), options={"cpp_wrapper": True}))


def aotinductor():
    exported = torch.export.export(Counting(), (x, x.clone()))
    package = torch._inductor.aoti_compile_and_package(exported, package_path=f"{folder}/a.pt2")
    run_graph(torch._inductor.aoti_load_package(package))


PYBIND = """
torch::Tensor positives(torch::Tensor x) {
  auto places = torch::zeros({x.numel()}, torch::kLong);
  int64_t count = 0;
  for (int64_t i = 0; i < x.numel(); ++i)
    if (x.data_ptr<float>()[i] > 0) places.data_ptr<int64_t>()[count++] = i;
  return places.narrow(0, 0, count);
}
torch::Tensor composite(torch::Tensor x) { return (x * 2).chunk(2)[1].sum(); }
void fill(torch::Tensor out, double x) { std::fill_n(out.data_ptr<float>(), out.numel(), x); }
struct Leaky : torch::autograd::Function<Leaky> {
  static torch::Tensor forward(torch::autograd::AutogradContext*, torch::Tensor x) { return x + 1; }
  static std::vector<torch::Tensor> backward(torch::autograd::AutogradContext*,
                                             std::vector<torch::Tensor> gradients) {
    auto gradient = torch::zeros(gradients[0].sizes());
    gradient.data_ptr<float>()[1500] = 7;
    return {gradient};
  }
};
torch::Tensor leaky(torch::Tensor x) { return Leaky::apply(x); }
TORCH_LIBRARY(inferred, library) { library.def("fill", &fill); }
"""


def pybind():
    from torch.utils.cpp_extension import load_inline

    names = ["positives", "composite", "fill", "leaky"]
    kernels = load_inline("kernels", PYBIND, functions=names, build_directory=folder)
    signs, outs = torch.tensor([0.0, 1, 0, 1]), [torch.empty(5), torch.empty(5)]
    kernels.positives(signs)  # pybind
    kernels.composite(signs)  # pybind
    kernels.fill(outs[0], amount)  # pybind
    torch.ops.inferred.fill(outs[1], amount)  # pybind
    kernels.leaky(x.requires_grad_()).sum().backward()
    x.grad.max()  # gradient


for part in sys.argv[3:]:
    globals()[part]()
