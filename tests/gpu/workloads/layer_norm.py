"""LayerNorm, whose compiled backward leaves partial sums in a workspace."""

import torch._inductor.config
from common import compiled_if_asked, fit
from torch import nn

# Otherwise Inductor does so only from five million elements on.
torch._inductor.config.triton.mix_order_reduction_non_strict_mode = True
model = nn.Sequential(nn.Linear(16, 64), nn.LayerNorm(64), nn.Linear(64, 8)).cuda()
fit(compiled_if_asked(model), 128, 16)
