"""Translates the first few of eight sentences with pretrained t5-small, greedily, in bfloat16."""

import argparse

import torch
import transformers

MODEL = "google-t5/t5-small"
SENTENCES = [
    "Late that evening our noisy guests drifted off to sleep.",
    "The old bridge was closed after the storm had damaged two of its pillars and the road.",
    "Nobody in the village could remember a winter as long and as cold as this one.",
    "We will send you the final report as soon as all the numbers have been checked again.",
    "The children built a tall tower of wooden blocks and then knocked it over with joy.",
    "His plan sounded simple enough until we tried to explain it to the rest of our team.",
    "A thin layer of fog lay over the harbour when the first boats went out to sea.",
    "They had hoped to reach the top before noon, but the path was steeper than they thought.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=int, choices=range(1, len(SENTENCES) + 1))
    parser.add_argument("--padding", choices=["max_length", "longest"], default="max_length")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.T5ForConditionalGeneration.from_pretrained(MODEL, dtype=torch.bfloat16)
    prompts = [f"translate English to French: {text}" for text in SENTENCES[: options.batch]]
    inputs = tokenizer(prompts, padding=options.padding, max_length=32, return_tensors="pt")
    tokens = model.to(device).generate(**inputs.to(device), max_new_tokens=20, do_sample=False)
    print(tokenizer.decode(tokens[0], skip_special_tokens=True))


if __name__ == "__main__":
    main()
