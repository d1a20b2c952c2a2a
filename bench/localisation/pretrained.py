"""Trained models from the Hugging Face hub, and one forward and backward pass of each."""

import functools
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import transformers as hf

from bench.localisation.faults import Watcher

MODELS = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", hf.AutoModelForCausalLM),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", hf.AutoModel),
    "dinov2": ("facebook/dinov2-small", hf.AutoModel),
    "distilgpt2": ("distilbert/distilgpt2", hf.AutoModelForCausalLM),
    "distilbert": (
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        hf.AutoModelForSequenceClassification,
    ),
    "roberta": ("FacebookAI/roberta-base", hf.AutoModelForMaskedLM),
    "t5": ("google-t5/t5-small", hf.AutoModelForSeq2SeqLM),
    "vit": ("google/vit-base-patch16-224", hf.AutoModelForImageClassification),
    "resnet50": ("microsoft/resnet-50", hf.AutoModelForImageClassification),
    "wav2vec2": ("facebook/wav2vec2-base-960h", hf.AutoModelForCTC),
}
TEXT = (
    "By noon the fog had lifted from the valley, and the two climbers could finally see "
    "how far the ridge still was."
)


def smooth_noise(*shape: int) -> torch.Tensor:
    """Strongest at low frequencies, as pictures and sounds are."""
    walk = np.random.default_rng(0).normal(size=shape).cumsum(-1).cumsum(-2)
    return torch.from_numpy(((walk - walk.mean()) / walk.std()).astype(np.float32))


@functools.lru_cache(maxsize=1)
def load(name: str, variant: str) -> tuple[Any, dict[str, Any]]:
    """Every variant starts from the weights and the data as bfloat16 holds them."""
    repository, kind = MODELS[name]
    attention = "sdpa" if variant == "kernels" and name != "resnet50" else "eager"
    model = kind.from_pretrained(repository, dtype=torch.bfloat16, attn_implementation=attention)
    inputs: dict[str, Any]
    if model.main_input_name == "pixel_values":
        inputs = {"pixel_values": smooth_noise(1, 3, 84, 84).bfloat16()}
        inputs |= {"interpolate_pos_encoding": True} if name == "vit" else {}
    elif model.main_input_name == "input_values":
        inputs = {"input_values": smooth_noise(1, 6400).diff().mul(20).bfloat16()}
    else:
        tokens = hf.AutoTokenizer.from_pretrained(repository)(TEXT, return_tensors="pt").input_ids
        inputs = {"input_ids": tokens} | ({"decoder_input_ids": tokens} if name == "t5" else {})
    if variant == "kernels" and name == "resnet50":
        model = model.to(memory_format=torch.channels_last)
    if variant in ("float32", "autocast"):
        model = model.float()
        inputs = {
            key: value.float() if getattr(value, "dtype", None) == torch.bfloat16 else value
            for key, value in inputs.items()
        }
    return model.eval(), inputs


def run(model: Any, inputs: dict[str, Any], request: dict[str, Any]) -> Watcher:
    with Watcher(request.get("fault"), keeps_arrays=False) as watcher:
        with torch.autocast("cpu", enabled=request["variant"] == "autocast"):
            scores = model(**inputs)[0].flatten(0, -2).float()
        loss = F.cross_entropy(scores, torch.arange(len(scores)) % scores.shape[1])
        watcher.phase = "backward"
        loss.backward()
    return watcher
