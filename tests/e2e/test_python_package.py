"""Reading and comparing traces with the package in python/."""

import fcntl
import json
import math

import h5py
import numpy as np
import numtrace as package
import pytest
from harness import ROOT
from installed import install


@pytest.fixture(autouse=True)
def installed(monkeypatch, tmp_path_factory):
    monkeypatch.syspath_prepend(install(tmp_path_factory.mktemp("site-packages")))


@pytest.fixture(scope="module")
def runs(numtrace, torch):
    return [numtrace.record(torch.python("planted.py", *fault)) for fault in ([], ["b=nan@1"])]


def test_a_trace_that_another_program_has_locked_is_read(runs):
    with open(runs[0], "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with package.open_trace(runs[0]) as trace:
            assert trace.info["finished"]


def test_operators_and_values_are_frames(runs):
    with package.open_trace(runs[1]) as trace:
        operators, values = trace.operators(), trace.values()
        assert len(operators) == trace.processes[0]["op_count"]
        with pytest.raises(IndexError, match="has no process 1"):
            trace.operators(1)
        with pytest.raises(KeyError, match="--snapshot"):
            trace.snapshot(0)
    scales = operators[operators.name == "planted::scale"]
    assert list(scales.module) == ["layers.a", "layers.b", "layers.c"] * 3
    assert list(scales.step) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert set(scales.phase) == {"forward"} and scales.file.str.endswith("planted.py").all()
    first_nan = values[values.nan_count > 0].iloc[0]
    assert (first_nan.op, first_nan.role, first_nan.nan_count) == (scales.index[4], "output", 768)
    assert (first_nan["dtype"], first_nan["shape"]) == ("float32", (16, 48))


def test_snapshots_are_arrays_in_their_own_dtype(numtrace, torch):
    run = numtrace.record(torch.python("every_dtype.py"), "--snapshot", "op=clone,role=output")
    with package.open_trace(run) as trace:
        arrays = [trace.snapshot(number) for number in trace.values().snapshot.dropna()]
    for array, (dtype, shape, numbers) in zip(arrays, json.loads(run.stdout), strict=True):
        assert array.dtype.name == dtype.replace("complex32", "complex64")
        assert array.shape == tuple(shape)
        wide = array.astype(np.complex128)
        np.testing.assert_array_equal(np.stack([wide.real, wide.imag], -1), numbers)


def test_a_snapshot_says_what_it_is_and_its_rows_are_those_of_the_definition(
    numtrace, torch, tmp_path
):
    run = numtrace.record(
        torch.python("planted.py"), "--snapshot", "module=layers.b,step=1,role=output"
    )
    numtrace("merge", "-o", tmp_path / "merged.h5", run)
    with package.open_trace(tmp_path / "merged.h5") as trace:
        values = trace.values().join(trace.operators(), on="op")
        value = values[values.name == "planted::scale"].snapshot.first_valid_index()
        number = values.snapshot[value]
        tensor, rows = trace.snapshot(number), trace.rows(value)
    np.testing.assert_allclose(rows.norm, np.linalg.norm(tensor, axis=1), rtol=1e-6)
    signs = [1, -1, -1, 1, -1, 1]  # 0x96, from its lowest bit on.
    np.testing.assert_allclose(rows.projection_0, tensor[:, ::8] @ signs, atol=1e-5)
    with h5py.File(tmp_path / "merged.h5") as file:
        assert dict(file[f"processes/0/snapshots/{number}"].attrs) == {
            "operator": "planted::scale",
            "module": "layers.b",
            "step": 1,
            "role": "output",
            "dtype": "float32",
        }


@pytest.mark.parametrize("version", [1, 2])
def test_a_small_value_has_rows_in_any_format(version):
    with package.open_trace(ROOT / f"tests/fixtures/format-{version}.h5") as trace:
        [row] = trace.rows(1).to_numpy()
        assert trace.rows(100).empty  # It was skipped.
        with pytest.raises(IndexError, match="no value 200"):
            trace.rows(200)
    np.testing.assert_allclose(row, [math.sqrt(15), 1, 1, -2, -3, 0, 0, 0, 0], rtol=1e-6)


def test_diff_gives_findings_and_writes_reports(runs, tmp_path):
    report = package.diff(*runs, html=tmp_path / "report.html", min_coverage=0.9)
    assert (report.verdict, report.status, bool(report)) == ("diverged", 1, False)
    finding = report.findings[0]
    assert (finding.kind, finding.modules, finding.step) == ("nonfinite", ["layers.b"], 1)
    assert finding.output_error == math.inf and "layers.b" in str(report)
    assert (tmp_path / "report.html").exists()
    assert package.diff(runs[0], runs[0], fail_on="difference")


def test_errors_are_the_commands(runs):
    with pytest.raises(package.NumtraceError, match=r"-absent\.h5"):
        package.diff(runs[0], "-absent.h5")
    with pytest.raises(package.NumtraceError, match=r"pyproject\.toml"):
        package.open_trace(ROOT / "pyproject.toml")
