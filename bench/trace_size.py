"""Prints the size of traces, and what takes the room.

Usage: trace_size.py TRACE...
"""

import sys
from pathlib import Path

import h5py


def stored_bytes(table: h5py.Group) -> int:
    return sum(dataset.id.get_storage_size() for dataset in table.values())


def describe(path: Path) -> str:
    with h5py.File(path) as file:
        processes = list(file["processes"].values())
        operators = sum(len(process["operators/name"]) for process in processes)
        distinct = sum(len(set(process["fingerprints/hash"][:].tolist())) for process in processes)
        fingerprints, rows, bands, snapshots = (
            sum(stored_bytes(process[table]) for process in processes if table in process)
            for table in ("fingerprints", "rows", "bands", "snapshots")
        )
    size = path.stat().st_size - snapshots
    sizes = (size, fingerprints, rows, bands, size - fingerprints - rows - bands)
    megabytes = " | ".join(f"{part / 1e6:.1f}" for part in sizes)
    return f"| {path.stem} | {operators:,} | {distinct:,} | {megabytes} |"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| trace | operators | distinct fingerprints | MB | fingerprints | rows | bands | rest |")
    print("|---" + "|--:" * 7 + "|")
    for name in sys.argv[1:]:
        print(describe(Path(name)))


if __name__ == "__main__":
    main()
