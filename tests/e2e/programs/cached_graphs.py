"""Two functions, in other modules and lines, that torch.compile's caches serve with one graph."""

import sys

import torch
from torch import nn
from torch._dynamo.utils import counters
from torch._inductor import config


class Early(nn.Linear):
    def forward(self, x):
        return (x @ self.weight).sin()  # early


class Late(nn.Linear):
    def forward(self, x):
        return (x @ self.weight).sin()  # late


torch.manual_seed(0)
config.cpp.vec_isa_ok = False  # Finding that out is most of the time that a cold cache takes.
model = nn.ModuleDict({"early": Early(8, 8), "late": Late(8, 8)})
for name in sys.argv[1:]:
    model[name].compile()
    model[name](torch.ones(4, 8)).sum().backward()
print("hits:", counters["inductor"]["fxgraph_cache_hit"])
if hasattr(torch.compiler, "save_cache_artifacts"):
    print("saved:", len(torch.compiler.save_cache_artifacts()[0]) > 0)
