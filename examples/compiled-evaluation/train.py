"""Trains and evaluates a small model with OLMo-core, and is then killed as if out of memory."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from olmo_core import data, train
from olmo_core.distributed.parallel import DataParallelType
from olmo_core.nn.feed_forward import FeedForward
from olmo_core.nn.transformer import Transformer, TransformerConfig
from olmo_core.optim import AdamWConfig
from olmo_core.train import callbacks, train_module
from torch import Tensor, nn

VOCABULARY, LENGTH, WIDTH, STEPS = 64, 16, 32, 2
BATCH_TOKENS = 4 * LENGTH  # On each rank.


class GatedRotary(nn.Module):
    """Rotates features by position. The part that crosses between the halves also gates."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("waves", torch.empty(LENGTH, 2, WIDTH))

    def reset_parameters(self) -> None:
        angles = torch.outer(torch.arange(LENGTH), 0.75 ** torch.arange(WIDTH // 2))
        cos, sin = angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], -1)
        self.waves.copy_(torch.stack([cos, sin], 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = self.waves.unbind(1)
        swapped = x.view(-1, LENGTH, 2, WIDTH // 2).flip(2).view_as(x)
        crossing = nn.functional.silu(swapped) * sin
        return x * cos + crossing, crossing


class RotaryFeedForward(FeedForward):
    def __init__(self) -> None:
        super().__init__(d_model=WIDTH, hidden_size=WIDTH, bias=False)
        self.rotary = GatedRotary()

    def forward(self, x: Tensor) -> Tensor:
        rotated, crossing = self.rotary(self.w1(x))
        return self.w2(rotated) * self.w3(crossing).sigmoid()


class PrintAndDie(callbacks.Callback):
    def log_metrics(self, step: int, metrics: dict[str, float]) -> None:
        if step == STEPS and dist.get_rank() == 0:
            loss, perplexity = metrics["train/CE loss"], metrics["eval/lm/held-out/PPL"]
            print(f"training loss {loss:.4f}, evaluation perplexity {perplexity:.4f}", flush=True)

    def post_train(self) -> None:
        dist.barrier()
        os.kill(os.getpid(), signal.SIGKILL)  # What the kernel's out-of-memory killer sends.


def build_model() -> Transformer:
    config = TransformerConfig.llama_like(
        d_model=WIDTH, vocab_size=VOCABULARY, n_layers=1, n_heads=2, init_std=0.2
    )
    model = config.build()
    block = model.blocks["0"]
    block.feed_forward = RotaryFeedForward()
    if "--eager" not in sys.argv:
        block.apply_compile()  # The trainer's own compile_model does nothing without a GPU.
    return model


def random_documents(path: Path, seed: int, **options: object) -> data.NumpyDatasetConfig:
    tokens = np.random.default_rng(seed).integers(2, VOCABULARY, (32, LENGTH), np.uint8)
    tokens[:, -1] = 0
    if dist.get_rank() == 0:
        tokens.tofile(path)
    dist.barrier()
    tokenizer = data.TokenizerConfig(VOCABULARY, eos_token_id=0, pad_token_id=1)
    return data.NumpyDatasetConfig(
        tokenizer, paths=[str(path)], sequence_length=LENGTH, work_dir=str(path.parent), **options
    )


def main() -> None:
    os.environ["OLMO_SHARED_FS"] = "1"
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    with contextlib.redirect_stdout(sys.stderr):  # For the trainer's log.
        train.prepare_training_environment(seed=0, backend=backend)
    folder = Path("olmo")
    folder.mkdir(exist_ok=True)

    module = train_module.TransformerTrainModuleConfig(
        rank_microbatch_size=BATCH_TOKENS,
        max_sequence_length=LENGTH,
        optim=AdamWConfig(),
        dp_config=train_module.TransformerDataParallelConfig(DataParallelType.ddp),
    ).build(build_model())
    loader = data.NumpyDataLoaderConfig(BATCH_TOKENS * dist.get_world_size(), seed=0).build(
        random_documents(folder / "train.npy", 0).build(), dp_process_group=module.dp_process_group
    )
    held_out = random_documents(
        folder / "held-out.npy",
        1,
        name=data.NumpyDatasetType.padded_fsl,
        metadata=[{"label": "held-out"}],
    )
    trainer = train.TrainerConfig(
        save_folder=str(folder),
        no_checkpoints=True,
        max_duration=train.Duration.steps(STEPS),
        async_bookkeeping=False,  # So that the metrics are printed before the job is killed.
    )
    trainer.add_callback("evaluate", callbacks.LMEvaluatorCallbackConfig(held_out, STEPS))
    trainer.add_callback("print", PrintAndDie())
    trainer.build(module, loader).fit()


if __name__ == "__main__":
    main()
