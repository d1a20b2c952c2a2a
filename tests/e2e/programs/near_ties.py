"""Greedy decoding with a small random Llama. Usage: BATCH [--twins] [--ragged]"""

import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM

batch = int(sys.argv[1])
torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=96,
    hidden_size=128,
    intermediate_size=320,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    eos_token_id=None,
    pad_token_id=0,
    attn_implementation="eager",  # Folds the batch into the heads.
)
model = LlamaForCausalLM(config).eval()
prompts = torch.randint(1, 96, (8, 7))[:batch]
if "--twins" in sys.argv:  # Tokens 2n and 2n + 1 are so alike that rounding chooses between them.
    weight = model.lm_head.weight.data
    weight[1::2] = weight[::2] * (1 + 1e-7 * torch.randn(48, 128))
if "--ragged" in sys.argv:  # The first prompt is padded to the length of longer ones.
    prompts = torch.cat([torch.ones_like(prompts[:, :2]), prompts], 1)
    prompts[0, :2] = 0
tokens = model.generate(prompts, attention_mask=prompts != 0, max_new_tokens=12, do_sample=False)
print(*tokens[0, prompts.size(1) :].tolist())
