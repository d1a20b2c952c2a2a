"""Samples completions from distilgpt2 and scores them again, as in reinforcement learning."""

import argparse

import torch
import transformers
from torch import Tensor, nn

MODEL = "distilbert/distilgpt2"
PROMPTS = [
    "When the last guest had gone home, the cook finally",
    "The map was wrong, so we",
    "Every spring the river floods the fields and",
]
NEW_TOKENS = 6


def positions_of(mask: Tensor) -> Tensor:
    return (mask.cumsum(1) - 1).clamp(min=0)


def roll_out(model: nn.Module, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Calls the model once for each new token, with a KV cache, as an inference engine does."""
    cache, completions, chosen = None, [], []
    for _ in range(NEW_TOKENS):
        positions = positions_of(mask)[:, -tokens.size(1) :]
        result = model(tokens, attention_mask=mask, position_ids=positions, past_key_values=cache)
        log_probabilities = result.logits[:, -1].float().log_softmax(-1)
        tokens = torch.multinomial(log_probabilities.exp(), 1)
        completions.append(tokens)
        chosen.append(log_probabilities.gather(-1, tokens))
        cache, mask = result.past_key_values, nn.functional.pad(mask, (0, 1), value=1)
    return torch.cat(completions, 1), torch.cat(chosen, 1)


def score(model: nn.Module, tokens: Tensor, mask: Tensor, default_positions: bool) -> Tensor:
    """Calls the model once for the prompts with their completions, as a trainer does."""
    mask = nn.functional.pad(mask, (0, NEW_TOKENS - 1), value=1)
    # Unless it is given positions, the model counts the padding on the left too.
    positions = None if default_positions else positions_of(mask)
    result = model(tokens[:, :-1], attention_mask=mask, position_ids=positions, use_cache=False)
    log_probabilities = result.logits[:, -NEW_TOKENS:].float().log_softmax(-1)
    return log_probabilities.gather(-1, tokens[:, -NEW_TOKENS:, None]).squeeze(-1)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--default-positions", action="store_true", help="the trainer's mistake")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    model.to(device)
    prompts = tokenizer(PROMPTS, padding=True, return_tensors="pt").to(device)

    torch.manual_seed(0)
    completions, sampled = roll_out(model, prompts.input_ids, prompts.attention_mask)
    tokens = torch.cat([prompts.input_ids, completions], 1)
    scored = score(model, tokens, prompts.attention_mask, options.default_positions)
    texts = tokenizer.batch_decode(completions)
    for text, old, new in zip(texts, sampled.tolist(), scored.tolist(), strict=True):
        print(f"log-probability {sum(old):.2f} when sampled, {sum(new):.2f} when scored: {text!r}")


if __name__ == "__main__":
    main()
