"""A damaged or forged trace gets one line, within a cap on memory and processor time."""

import json
import random
import resource
import shutil
import zlib

import h5py
import numpy as np
import pytest
from harness import ROOT

FIXTURE = ROOT / "tests/fixtures/format-1.h5"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def refusal(numtrace, path):
    (line,) = numtrace("show", path, status=2, preexec_fn=cap).stderr.splitlines()
    assert path.name in line
    return line


@pytest.fixture
def trace(tmp_path):
    return shutil.copyfile(FIXTURE, tmp_path / "run.h5")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "empty"), (b"text" * 999, "not an HDF5 file"), (FIXTURE.read_bytes()[:9000], "trunc")],
    ids=["empty", "foreign", "truncated"],
)
def test_a_file_that_is_no_trace(numtrace, trace, contents, cause):
    trace.write_bytes(contents)
    assert cause in refusal(numtrace, trace)


def test_a_newer_format_and_another_program_s_file(numtrace, trace):
    with h5py.File(trace, "r+") as file:
        file.attrs["format_version"] = 3
    assert "format 3 is newer" in refusal(numtrace, trace)
    with h5py.File(trace, "w") as file:
        file["weights"] = [1.0]
    assert "not a numtrace trace" in refusal(numtrace, trace)


@pytest.mark.parametrize(
    "column",
    [
        *(f"operators/{name}" for name in ("name", "scope", "forward", "input_count", "phase")),
        *(f"operators/{name}" for name in ("first_value", "launch_count", "step", "kind")),
        *(f"values/{name}" for name in ("op", "layout", "fingerprint", "snapshot", "origin")),
        *(f"values/{name}" for name in ("first_writer", "writer_count", "status", "role")),
        *(f"layouts/{name}" for name in ("dtype", "rank", "first_extent")),
        *("writers/value", "strings/end", "scopes/file", "origins/next", "launches/name"),
        *("samples/fingerprint", "segments/first_op", "gaps/kind", "snapshot_sizes/bytes"),
        "fingerprints/nan_count",
    ],
)
def test_an_id_that_points_nowhere(numtrace, trace, column):
    with h5py.File(trace, "r+") as file:
        dataset = file["processes/0"][column]
        dataset[-1] = np.iinfo(dataset.dtype).max - 1
    assert "damaged" in refusal(numtrace, trace)


@pytest.mark.parametrize("column", ["values/first_row", "values/first_band"])
@pytest.mark.parametrize("first", [4, 2**32 - 2])
def test_signatures_that_run_past_their_table(numtrace, tmp_path, column, first):
    trace = shutil.copyfile(FIXTURE.with_name("format-2.h5"), tmp_path / "run.h5")
    with h5py.File(trace, "r+") as file:
        file["processes/0"][column][-1] = first
    assert "damaged" in refusal(numtrace, trace)


def billions_of_rows(group, name):
    group.create_dataset(name, (4_000_000_000,), "u1", chunks=(4096,))


def chunk_bomb(group, name):
    dataset = group.create_dataset(name, (64,), "u1", chunks=(64,), compression="gzip")
    packer = zlib.compressobj()
    block = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    dataset.id.write_direct_chunk((0,), block + block[2:] * 1000)


def short_chunk(group, name):
    dataset = group.create_dataset(name, (99999,), "u1", chunks=(99999,), compression="gzip")
    dataset.id.write_direct_chunk((0,), zlib.compress(b"x"))


def link_to_another_file(group, name):
    group[name] = h5py.ExternalLink(FIXTURE, f"{group.name}/{name}")


def stored_in_another_file(group, name):
    group.create_dataset(name, (999,), "u1", external=[(FIXTURE, 0, 999)])


def wrong_type(group, name):
    group[name] = ["text"] * 999


@pytest.mark.parametrize(
    "forge",
    [
        billions_of_rows,
        chunk_bomb,
        short_chunk,
        link_to_another_file,
        stored_in_another_file,
        wrong_type,
    ],
)
def test_a_forged_column(numtrace, trace, forge):
    with h5py.File(trace, "r+") as file:
        del file["processes/0/text/byte"]
        forge(file["processes/0/text"], "byte")
    assert "damaged" in refusal(numtrace, trace)


@pytest.mark.parametrize(
    "info", ["[" * 100000, "{}", {"process_count": 2**60}, {"command": 1}], ids=range(4)
)
def test_forged_info(numtrace, trace, info):
    with h5py.File(trace, "r+") as file:
        text = info if isinstance(info, str) else json.dumps(json.loads(file["info"][()]) | info)
        del file["info"]
        file["info"] = np.bytes_(text)
    assert "damaged" in refusal(numtrace, trace)


def test_columns_may_be_added_and_missing(numtrace, trace):
    with h5py.File(trace, "r+") as file:
        del file["processes/0/operators/forward"]
        file["processes/0/operators/from_the_future"] = np.zeros(51)
    assert "51 operators" in numtrace("show", trace).stdout


def test_damage_to_a_file_without_checksums(numtrace, tmp_path):
    # By default h5py writes HDF5's oldest structures, in which the library trusts every byte.
    path = tmp_path / "old.h5"
    with h5py.File(FIXTURE) as source, h5py.File(path, "w") as copy:
        copy.attrs.update(source.attrs)
        names = []
        source.visit(names.append)
        for name in names:
            if isinstance(source[name], h5py.Dataset):
                copy[name] = source[name][...]
    assert "51 operators" in numtrace("show", path).stdout
    sound, damage = path.read_bytes(), random.Random(0)
    for _ in range(100):
        damaged = bytearray(sound)
        for _ in range(20):
            damaged[damage.randrange(len(sound))] = damage.randrange(256)
        path.write_bytes(damaged)
        done = numtrace("show", path, status=None, preexec_fn=cap)
        assert (done.returncode, len(done.stderr.splitlines())) in [(0, 0), (2, 1)], done.stderr
