"""torch.compile's caches work as they do untraced."""

import pytest
from harness import DEFAULT_TORCH, run
from operators import COMPILED, contents, read_operators

VERSIONS = [DEFAULT_TORCH, *(pytest.param(v, marks=pytest.mark.slow) for v in ("2.6", "2.13"))]


def cache_in(folder):
    return {"TORCHINDUCTOR_CACHE_DIR": folder, "TORCHINDUCTOR_COMPILE_THREADS": 1}


def places(ops):
    """Of the compiled operators and kernels, with the comments that end their lines."""
    compiled = (op for op in ops if op.flags & COMPILED)
    origins = [op.outputs[-1].origins[0] if op.kind == "fused" else op for op in compiled]
    return [(o.name, o.module, o.source.rpartition("# ")[2]) for o in origins]


def expected_places(name):
    return [(f"aten::{op}", name, name) for op in ("mm", "sin", "mul", "mm")]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_cached_graph_has_the_origins_of_the_program_that_uses_it(
    numtrace, torch_env, version, tmp_path
):
    def record(*names):
        command = torch_env(version).python("cached_graphs.py", *names)
        return numtrace.record(command, env=cache_in(tmp_path))

    cold, warm = record("early"), record("late", "early")
    assert ("hits: 0" in cold.stdout, "hits: 4" in warm.stdout) == (True, True)
    assert ("saved: True" in cold.stdout) == (not version.endswith("2.6"))
    assert places(read_operators(cold)) == expected_places("early")
    assert places(read_operators(warm)) == expected_places("late") + expected_places("early")

    # To the library, these are now graphs that an untraced run has cached.
    files = set(tmp_path.glob("??/*"))
    forward, backward = tmp_path.glob("??/*.numtrace")
    forward.unlink()
    backward.write_bytes(backward.read_bytes()[:-40])
    restored = record("late")
    assert "hits: 2" in restored.stdout
    assert places(read_operators(restored)) == expected_places("late")
    assert set(tmp_path.glob("??/*")) == files

    for notes in (forward, backward):
        notes.unlink()
        notes.mkdir()  # Nothing can be kept there.
    without_notes = record("early")
    kernels = read_operators(without_notes).where(kind="fused")
    assert [value.origins for op in kernels for value in op.outputs] == [[], []]
    assert numtrace.diff(cold, without_notes).verdict == "identical"


@pytest.mark.slow
@pytest.mark.parametrize("what", ["model", "functions"])
@pytest.mark.parametrize("version", ["2.6", "2.7", "2.13"])
def test_tracing_changes_neither_code_nor_results_on_cold_and_warm_caches(
    numtrace, torch_env, version, what, tmp_path
):
    def generated():
        return {path.name for path in cache.glob("??/*") if path.suffix in (".py", ".cpp")}

    cache, command = tmp_path / "cache", torch_env(version).python("compiled_training.py", what)
    untraced = run(*command, env=cache_in(cache))
    before = generated()
    foreign = numtrace.record(command, env=cache_in(cache))
    assert before and generated() == before
    cache.rename(tmp_path / "old")  # Generated code mentions its folder.
    cold, warm = (numtrace.record(command, env=cache_in(cache)) for _ in range(2))
    assert generated() == before
    assert foreign.stdout == cold.stdout == warm.stdout == untraced.stdout
    cold, warm, foreign = map(read_operators, (cold, warm, foreign))
    assert contents(cold) == contents(warm) == contents(foreign)
    assert places(cold) == places(warm) == places(foreign)
    assert all(value.origins for op in warm.where(kind="fused") for value in op.outputs)
