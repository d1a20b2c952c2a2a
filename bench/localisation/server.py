"""The runs of the benchmark, each in a fork of its own."""

import copy
import functools
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf

from bench.localisation import pretrained
from bench.localisation.baselines import first_differences
from bench.localisation.faults import Watcher
from bench.localisation.forks import serve

VOCABULARY = 96


def build_models() -> dict[str, Any]:
    torch.manual_seed(0)
    text = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 0, "use_cache": False}
    no_dropout = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    gpt2 = hf.GPT2Config(n_layer=2, n_embd=32, n_head=2, n_positions=16, **no_dropout, **text)
    llama = hf.LlamaConfig(
        num_hidden_layers=2, hidden_size=32, intermediate_size=64, num_attention_heads=2, **text
    )
    resnet = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic", num_labels=10
    )
    models = {
        "gpt2": hf.GPT2LMHeadModel(gpt2),
        "llama": hf.LlamaForCausalLM(llama),
        "resnet": hf.ResNetForImageClassification(resnet),
    }
    numbers = np.random.default_rng(0)  # PyTorch's own normal numbers depend on the kernels.
    for model in models.values():
        for weight in (p for p in model.parameters() if p.dim() > 1):
            spread = weight[0].numel() ** -0.5
            weight.data = torch.tensor(numbers.normal(0, spread, weight.shape)).float()
    return models


def batch(name: str, dtype: torch.dtype, step: int) -> dict[str, torch.Tensor]:
    numbers = np.random.default_rng(step)
    if name != "resnet":
        tokens = torch.from_numpy(numbers.integers(VOCABULARY, size=(2, 16)))
        return {"input_ids": tokens, "labels": tokens}
    images = torch.from_numpy(numbers.normal(size=(8, 3, 32, 32)).astype(np.float32)).to(dtype)
    return {"pixel_values": images, "labels": torch.from_numpy(numbers.integers(10, size=8))}


def train(model: Any, request: dict[str, Any]) -> Watcher:
    optimizer = torch.optim.SGD(model.parameters(), lr=request["rate"], momentum=0.9)
    watcher = Watcher(request.get("fault"))
    for step in range(request["steps"]):
        inputs = batch(request["model"], model.dtype, step)
        with watcher:
            watcher.step, watcher.phase = step, "forward"
            loss = model(**inputs).loss
            watcher.phase = "backward"
            loss.backward()
            watcher.phase = "optimizer"
            optimizer.step()
            optimizer.zero_grad()
    return watcher


def answer(model: Any, request: dict[str, Any]) -> dict[str, Any]:
    watcher = train(model, request)
    if "NUMTRACE_PLAN" in os.environ:
        return {}  # One of prove's reruns.
    reply: dict[str, Any] = {"planted": watcher.planted, "candidates": watcher.candidates}
    results = Path(request["results"])
    if request["variant"] == "baseline":
        results.write_bytes(pickle.dumps(watcher.arrays))
    else:
        reply["baselines"] = first_differences(pickle.loads(results.read_bytes()), watcher.arrays)
    return reply


def answer_pretrained(model: Any, inputs: Any, request: dict[str, Any]) -> dict[str, Any]:
    watcher = pretrained.run(model, inputs, request)
    return {"planted": watcher.planted, "candidates": watcher.candidates}


def main() -> None:
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    models = {
        (name, dtype): copy.deepcopy(model).to(getattr(torch, dtype))
        for name, model in build_models().items()
        for dtype in ("float32", "bfloat16")
    }
    for (name, _), model in models.items():  # Whatever loads lazily is loaded before the forks.
        train(copy.deepcopy(model), {"model": name, "rate": 0.1, "steps": 2})

    def prepare(request: dict[str, Any]) -> Callable[[], object]:
        if request["model"] not in pretrained.MODELS:
            return functools.partial(answer, models[request["model"], request["dtype"]], request)
        loaded = pretrained.load(request["model"], request["variant"])
        return functools.partial(answer_pretrained, *loaded, request)

    serve(sys.argv[1], prepare)


if __name__ == "__main__":
    main()
