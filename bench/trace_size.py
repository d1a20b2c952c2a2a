"""Prints the size of traces beside the budget of 350 bytes a fingerprint and 150 an operator.

Usage: trace_size.py TRACE...
"""

import sys
from pathlib import Path

import h5py

BUDGET_PER_FINGERPRINT = 350
BUDGET_PER_OPERATOR = 150


def stored_bytes(table: h5py.Group) -> int:
    return sum(dataset.id.get_storage_size() for dataset in table.values())


def describe(path: Path) -> str:
    with h5py.File(path) as file:
        processes = list(file["processes"].values())
        operators = sum(len(process["operators/name"]) for process in processes)
        # Counted here, so that a fingerprint stored twice earns no more budget.
        distinct = sum(len(set(process["fingerprints/hash"][:].tolist())) for process in processes)
        in_fingerprints = sum(stored_bytes(process["fingerprints"]) for process in processes)
        size = path.stat().st_size - sum(stored_bytes(p["snapshots"]) for p in processes)
    budget = BUDGET_PER_FINGERPRINT * distinct + BUDGET_PER_OPERATOR * operators
    return (
        f"| {path.stem} | {operators:,} | {distinct:,} | {size / 1e6:.1f} MB "
        f"| {in_fingerprints / distinct:.0f} | {(size - in_fingerprints) / operators:.0f} "
        f"| {size / budget:.2f} |"
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| trace | operators | fingerprints | size | a fingerprint | an operator | of budget |")
    print("|---" * 7 + "|")
    for name in sys.argv[1:]:
        print(describe(Path(name)))


if __name__ == "__main__":
    main()
