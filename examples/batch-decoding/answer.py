"""Answers four questions with pretrained SmolLM2, greedily and in bfloat16."""

import argparse

import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = [
    "Why is the sea salty?",
    "Suggest a name for a small bakery that stands next to a railway station.",
    "What should I plant in a shady garden?",
    "Describe a lighthouse.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=int, help="how many questions to answer at once")
    size = parser.parse_args().batch
    device = "cuda" if torch.cuda.is_available() else "cpu"

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    model.to(device)
    chats = [[{"role": "user", "content": question}] for question in QUESTIONS]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    for start in range(0, len(prompts), size):
        inputs = tokenizer(prompts[start : start + size], padding=True, return_tensors="pt")
        tokens = model.generate(**inputs.to(device), max_new_tokens=16, do_sample=False)
        for answer in tokenizer.batch_decode(tokens[:, inputs.input_ids.size(1) :]):
            print(repr(answer))


if __name__ == "__main__":
    main()
