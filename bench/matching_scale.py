"""Measures how the CPU time of `numtrace diff` grows with the rows that it has to match.

Run A passes sequences through a tiny Llama one by one, and run B passes them as one padded batch.
All begin with the same system prompt, so most rows are alike in every sequence.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

VOCABULARY, SYSTEM_PROMPT, LONGEST, HEADS = 256, 24, 40, 2


def run_model(sequences: int, batch: int) -> None:
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=HEADS,
    )
    model = LlamaForCausalLM(config).eval()
    system = torch.randint(1, VOCABULARY, (SYSTEM_PROMPT,)).tolist()
    texts = torch.randint(1, VOCABULARY, (sequences, LONGEST - SYSTEM_PROMPT)).tolist()
    lengths = torch.randint(4, LONGEST - SYSTEM_PROMPT + 1, (sequences,)).tolist()
    prompts = [system + text[:length] for text, length in zip(texts, lengths, strict=True)]
    for start in range(0, sequences, batch):
        group = prompts[start : start + batch]
        width = max(map(len, group))
        tokens = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in group])
        mask = tokens != 0
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        model(tokens, mask, positions, use_cache=False).logits[:, -1].tolist()


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(numtrace: Path, sequences: int) -> float:
    """Returns the median CPU seconds of three comparisons."""
    with tempfile.TemporaryDirectory() as folder:
        traces = [f"{folder}/{name}.h5" for name in ("each", "batch")]
        rows = str(sequences * LONGEST * HEADS)
        for trace, batch in zip(traces, (1, sequences), strict=True):
            program = [sys.executable, __file__, "--run-model", str(sequences), str(batch)]
            record = [str(numtrace), "record", "-o", trace, "--rows", rows, "--", *program]
            subprocess.run(record, check=True)
        seconds = []
        for _ in range(3):
            start = children_seconds()
            diff = subprocess.run([numtrace, "diff", *traces], stdout=subprocess.PIPE, text=True)
            seconds.append(children_seconds() - start)
    if diff.returncode != 0 or f" of {sequences} sequences are in both" not in diff.stdout:
        raise SystemExit(f"the runs were not matched:\n{diff.stdout}")
    median = statistics.median(seconds)
    print(f"{diff.stdout.splitlines()[1]} {median:.2f} CPU seconds", flush=True)
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numtrace", type=Path, help="the command, such as build/bin/numtrace")
    parser.add_argument("--sequences", type=int, default=1000, help="in the larger pair of runs")
    args = parser.parse_args()
    tenth = measure(args.numtrace, args.sequences // 10)
    print(f"{measure(args.numtrace, args.sequences) / tenth:.1f}x a tenth of the rows")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run-model"]:
        run_model(*map(int, sys.argv[2:]))
    else:
        main()
