"""Building with and without a CUDA toolkit."""

import shutil

import pytest
from harness import ROOT, run

NO_LOCAL_MEMORY = "-Xptxas=--warn-on-local-memory-usage,--warn-on-spills,--warning-as-error"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_the_example_builds(tmp_path):
    source = ROOT / "examples/cuda-fast-math/rotary.cu"
    run("nvcc", "--use_fast_math", source, "-o", tmp_path / "rotary")


@pytest.mark.slow
@pytest.mark.parametrize(("version", "gpus"), [("12.4", [70, 75, 80, 90]), ("12.8", [100, 120])])
def test_the_packages_compilers_need_no_local_memory_either(tmp_path, version, gpus):
    packages = f"cuda-version={version} cuda-nvcc-impl cuda-cudart-dev"
    install = f"source scripts/common.sh && conda_prefix nvcc-{version} {packages}"
    nvcc = run("bash", "-c", install, cwd=ROOT).stdout.strip() + "/bin/nvcc"
    targets = [*(f"-gencode=arch=compute_{n},code=sm_{n}" for n in gpus), NO_LOCAL_MEMORY]
    files = [ROOT / "trace/fingerprint/kernel.cu", "-o", tmp_path / "kernel.fatbin"]
    run(nvcc, "-ccbin=g++", "-std=c++20", "-fatbin", f"-I{ROOT}", *targets, *files)


@pytest.mark.slow
def test_the_library_builds_without_a_toolkit_and_says_so(tmp_path):
    no_toolkit = [f"-DNUMTRACE_NVCC={tmp_path}/nvcc", "-DCMAKE_CXX_FLAGS_RELEASE=-O0"]
    assert "CPU tensors only" in run("cmake", "-S", ROOT, "-B", tmp_path, *no_toolkit).stderr
    run("cmake", "--build", tmp_path, "--parallel", "2", "--target", "numtrace_library")
    inject = f"import ctypes; ctypes.CDLL('{tmp_path}/lib/libnumtrace.so').InitializeInjection()"
    assert "without a CUDA toolkit" in run("python3", "-c", inject).stderr
