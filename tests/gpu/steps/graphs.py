"""Captured graphs."""

from steps.registry import step


@step(30)
def graphs(bench):
    eager, graphed, faulty = bench.record("replays", "", "graphed", "graphed fault")
    bench.agree(eager, graphed)
    bench.blame(graphed, faulty, "check::late", replay=99)
    return "fault found in replay 99, counted from 0"


@step(25)
def captured_training(bench):
    return bench.agree(*bench.record("captured_training", "", "graphed"))


@step(25)
def frees_in_graphs(bench):
    """With this allocator, a graph allocates and frees its own memory."""
    env = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    return bench.agree(*bench.record("captured_training", "", "graphed", env=env))


@step(25)
def expandable_segments(bench):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    return bench.agree(*bench.record("captured_training", "", "graphed", env=env))
