"""A worker for overhead.py: runs one round of a workload for each line of its standard input.

It answers with the round's CPU seconds and the most bytes that it has had resident.
Usage: workloads.py decode|train [--debug-mode]
"""

import contextlib
import resource
import sys
import time
from collections.abc import Callable, Iterator

import torch
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM


def decoding() -> Callable[[], object]:
    config = LlamaConfig(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=344,
        num_hidden_layers=4,
        num_attention_heads=4,
    )
    model, prompt = LlamaForCausalLM(config).eval(), torch.randint(1000, (1, 8))
    return lambda: model.generate(
        prompt, do_sample=False, min_new_tokens=24, max_new_tokens=24, pad_token_id=0
    )


def training() -> Callable[[], object]:
    config = GPT2Config(vocab_size=1000, n_positions=128, n_embd=256, n_layer=4, n_head=4)
    model, tokens = GPT2LMHeadModel(config), torch.randint(1000, (4, 128))
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


@contextlib.contextmanager
def debug_mode() -> Iterator[None]:
    from torch.utils._debug_mode import DebugMode

    with DebugMode(), DebugMode.log_tensor_hashes():
        yield


def main() -> None:
    torch.manual_seed(0)
    work = {"decode": decoding, "train": training}[sys.argv[1]]()
    mode = debug_mode if "--debug-mode" in sys.argv else contextlib.nullcontext
    for _ in sys.stdin:
        start = time.process_time()
        with mode():
            work()
        seconds = time.process_time() - start
        print(seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, flush=True)


if __name__ == "__main__":
    main()
