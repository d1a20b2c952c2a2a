"""A tiny Llama. Given a static cache, transformers can compile its decoding into CUDA graphs."""

import torch
import transformers
from common import OPTIONS

config = transformers.LlamaConfig(
    vocab_size=100,
    hidden_size=64,
    intermediate_size=96,
    num_hidden_layers=1,
    num_attention_heads=2,
    num_key_value_heads=1,
)
model = transformers.LlamaForCausalLM(config).cuda().eval()
prompts = torch.randint(3, 100, (2, 9)).cuda()
tokens = model.generate(
    prompts,
    attention_mask=torch.ones_like(prompts),
    max_new_tokens=5,
    do_sample=False,
    pad_token_id=0,
    cache_implementation="static",
    disable_compile="compile" not in OPTIONS,
)
print(tokens.tolist())
