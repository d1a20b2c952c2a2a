"""Operators that touch little of a large tensor. The argument is a folder for a mapped file."""

import resource
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

ROWS, WIDTH = 140_000, 128  # 68 MB of float32.
index, rows = torch.tensor([3, 9]), torch.ones(2, WIDTH)
per_element = index[:, None].expand(2, WIDTH)


def mapped_file():
    path = Path(sys.argv[1], "tokens.bin")
    with path.open("wb") as file:
        file.truncate(200 << 20)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    tokens = torch.from_numpy(np.memmap(path, np.float32, "r+"))  # mapped
    tokens[:8].sum()  # a slice of the file
    tokens[index]  # mapped
    tokens.numpy()  # mapped
    F.embedding(index, torch.from_file(str(path), size=50 << 20).view(-1, WIDTH))  # mapped
    print("MB read:", (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10)


@torch.library.custom_op("test::store", mutates_args=["cache"])
def store(cache: torch.Tensor, rows: torch.Tensor) -> None:
    cache[:2] = rows


def replay_buffer():
    buffer = torch.zeros(ROWS, WIDTH)
    sparse = torch.sparse_coo_tensor(index[None], rows, buffer.shape, check_invariants=True)
    buffer.index_select(0, index)  # known
    buffer[index] = rows  # write
    buffer[index]  # lookup
    buffer.index_add_(0, index, rows)  # write
    buffer.index_copy_(0, index, rows)  # write
    buffer.index_fill_(0, index, 2)  # write
    buffer.gather(0, per_element)  # lookup
    buffer.scatter_add_(0, per_element, rows)  # write
    buffer.add_(sparse)  # write
    store(buffer, rows)  # write
    buffer.sum()  # all of it


def static_cache():
    cache = torch.zeros(ROWS // 10, WIDTH)
    for position in range(3):
        cache.index_copy_(0, torch.tensor([position]), rows[:1])  # cache
        cache @ rows[0]


def expanded():
    wide = rows[0].expand(ROWS * 10, WIDTH)
    wide[index]  # expanded
    wide[:ROWS].sum()  # expanded
    wide[:100].sum()  # a little expanded


def compiled():
    @torch.compile
    def write_and_look_up(buffer, index, rows):
        buffer[index] = rows + 1
        return buffer[index + 1] + buffer[index]

    buffer = torch.zeros(ROWS, WIDTH)
    write_and_look_up(buffer, index, rows)
    buffer.sum()  # all of it


for part in sys.argv[2:]:
    globals()[part]()
