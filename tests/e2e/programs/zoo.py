"""Small real models, run in ways that should differ only by rounding."""

import argparse
import contextlib
import os

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

VOCABULARY = 200
ENCODER = dict(hidden_size=64, intermediate_size=128, num_attention_heads=4, vocab_size=VOCABULARY)


def configure(name, layers):
    if name == "gpt2":
        config = transformers.GPT2Config(n_layer=layers, n_embd=64, n_head=4, vocab_size=VOCABULARY)
        return transformers.GPT2LMHeadModel, config
    if name == "llama":
        config = transformers.LlamaConfig(
            num_hidden_layers=layers, num_key_value_heads=2, **ENCODER
        )
        return transformers.LlamaForCausalLM, config
    if name == "bert":
        config = transformers.BertConfig(num_hidden_layers=layers, **ENCODER)
        return transformers.BertForMaskedLM, config
    if name == "t5":
        sizes = dict(d_model=64, d_kv=16, d_ff=128, num_heads=4, vocab_size=VOCABULARY)
        config = transformers.T5Config(
            num_layers=layers, decoder_start_token_id=0, dropout_rate=0.0, **sizes
        )
        return transformers.T5ForConditionalGeneration, config
    if name == "moe":
        experts = dict(num_local_experts=4, num_experts_per_tok=2, num_key_value_heads=2)
        config = transformers.MixtralConfig(num_hidden_layers=layers, **experts, **ENCODER)
        return transformers.MixtralForCausalLM, config
    sizes = dict(embedding_size=8, hidden_sizes=[8, 16], depths=[layers, 1], num_labels=10)
    config = transformers.ResNetConfig(layer_type="basic", **sizes)
    return transformers.ResNetForImageClassification, config


def build(args):
    kind, config = configure(args.model, args.layers)
    config.resid_pdrop = config.embd_pdrop = config.attn_pdrop = 0.0
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0.0
    config.use_cache = False
    if args.attention == "eager":
        config._attn_implementation = "eager"
    model = kind(config)
    if args.checkpoint:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if args.channels_last:
        model.to(memory_format=torch.channels_last)
    return model.to(getattr(torch, args.dtype)).train(args.steps > 0)


def next_batch(args):
    if args.model == "resnet":
        images = torch.randint(-512, 512, (8, 3, 32, 32)) / 256
        return dict(
            pixel_values=images.to(getattr(torch, args.dtype)), labels=torch.randint(10, (8,))
        )
    tokens = torch.randint(1, VOCABULARY, (4, 24))
    mask = torch.arange(24) < torch.tensor([[24], [24], [20], [13]])
    return dict(input_ids=tokens, attention_mask=mask.long(), labels=tokens)


def make_optimizer(args, parameters):
    style = {} if args.optimizer_style == "loop" else {args.optimizer_style: True}
    if args.optimizer == "sgd":
        return torch.optim.SGD(parameters, lr=0.05, momentum=0.9, **style)
    return torch.optim.AdamW(parameters, lr=1e-3, **style)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["gpt2", "llama", "bert", "t5", "moe", "resnet"])
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--steps", type=int, default=0, help="of training; 0 is inference")
    parser.add_argument("--optimizer", choices=["sgd", "adamw"], default="adamw")
    parser.add_argument("--optimizer-style", choices=["loop", "foreach", "fused"], default="loop")
    parser.add_argument("--attention", choices=["flash", "math", "eager"], default="flash")
    parser.add_argument("--dtype", default="float32")
    for switch in ("--compile", "--autocast", "--checkpoint", "--channels-last"):
        parser.add_argument(switch, action="store_true")
    args = parser.parse_args()

    torch.manual_seed(0)
    model = build(args)
    run = torch.compile(model) if args.compile else model
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        torch.manual_seed(torch.distributed.get_rank())
        run = torch.nn.parallel.DistributedDataParallel(run)
    optimizer = make_optimizer(args, model.parameters()) if args.steps else None
    backend = sdpa_kernel(SDPBackend.MATH) if args.attention == "math" else contextlib.nullcontext()
    with backend, torch.set_grad_enabled(args.steps > 0):
        for _ in range(max(args.steps, 1)):
            with torch.autocast("cpu", enabled=args.autocast):
                loss = run(**next_batch(args)).loss
            if optimizer:
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
            print(f"{loss.item():.9g}")
    if "RANK" in os.environ:
        del run  # As the group's last owner it would join gloo's threads while holding the GIL.
        torch.distributed.destroy_process_group()


main()
