"""The perplexity of pretrained GPT-2 on a few sentences. --fault plants one in a single block."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

SENTENCES = [
    "The ferry leaves at seven, unless the fog is too thick to see the far shore.",
    "She checked the sums twice and still could not find the missing penny.",
    "Bread rises faster in a warm kitchen than in a cold one.",
    "Nobody had wound the clock in the hall since the end of the summer.",
]


class FaultyLayerNorm(torch.nn.LayerNorm):
    """Divides by n - 1 for the variance, as torch.var does by default, where n is right."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        centred = x - x.mean(-1, keepdim=True)
        return centred * torch.rsqrt(x.var(-1, keepdim=True) + self.eps) * self.weight + self.bias


tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2").eval()
if "--fault" in sys.argv:
    model.transformer.h[7].ln_2.__class__ = FaultyLayerNorm

losses = []
with torch.no_grad():
    for sentence in SENTENCES:
        tokens = tokenizer(sentence, return_tensors="pt").input_ids
        losses.append(model(tokens, labels=tokens).loss)
print(f"perplexity {torch.stack(losses).mean().exp():.2f}")
