"""Compiled FlexAttention, whose templates write to arguments of any name."""

import torch
from common import fit
from torch.nn.attention.flex_attention import flex_attention

TILES = {f"BLOCK_{name}": 16 for name in ("M", "N", "M1", "N1", "M2", "N2")}
attend = torch.compile(flex_attention)


class Attention(torch.nn.Linear):
    def forward(self, x):
        return attend(*super().forward(x).chunk(3, -1), kernel_options=TILES | {"num_stages": 1})


fit(Attention(16, 48).cuda(), 1, 1, 128, 16)
