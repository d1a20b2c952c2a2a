"""Some seventy kinds of layer, forward and backward, each on inputs of its own.

Their initial weights are not seeded, and are replaced as by a checkpoint.
"""

import argparse

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

IMAGE, TEXT, VOLUME = (3, 8, 13, 13), (3, 19, 32), (2, 8, 5, 7, 7)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class First(nn.Module):
    def __init__(self, layer, copies=1):
        super().__init__()
        self.layer, self.copies = layer, copies

    def forward(self, x):
        return self.layer(*[x] * self.copies)[0]


def labels(x):
    return torch.arange(x.shape[0] * x.shape[1]) % x.shape[2]


def rotary(x):
    angle = torch.arange(19.0)[:, None] * 1e4 ** (-torch.arange(16.0) / 16)
    a, b = x.chunk(2, -1)
    return torch.cat([a * angle.cos() - b * angle.sin(), b * angle.cos() + a * angle.sin()], -1).to(
        x.dtype
    )


def heads(x):
    return x.view(3, 19, 4, 8).transpose(1, 2)


def spelled_attention(x):
    q = heads(x)
    scores = (q @ q.transpose(-1, -2) / 8**0.5).masked_fill(
        torch.ones(19, 19).triu(1) > 0, -torch.inf
    )
    return scores.softmax(-1) @ q


ACTIVATIONS = """GELU SiLU Mish ELU SELU CELU GLU Softplus Softsign Tanhshrink LogSigmoid
Hardsigmoid Hardtanh LeakyReLU Softshrink Hardshrink ReLU6 Sigmoid"""
ON_IMAGES = {
    "conv": nn.Conv2d(8, 8, 3, padding=1),
    "conv_reflect": nn.Conv2d(8, 8, 3, padding=2, dilation=2, padding_mode="reflect"),
    "depthwise": nn.Conv2d(8, 8, 5, 2, groups=8),
    "deconv": nn.ConvTranspose2d(8, 4, 4, 2, 1),
    "batch_norm": nn.BatchNorm2d(8),
    "batch_norm_eval": nn.BatchNorm2d(8).eval(),
    "group_norm": nn.GroupNorm(2, 8),
    "instance_norm": nn.InstanceNorm2d(8, affine=True),
    "response_norm": Apply(lambda x: F.local_response_norm(x.float(), 3)),
    "max_pool": nn.MaxPool2d(3, 2, ceil_mode=True),
    "avg_pool": nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "adaptive_avg": nn.AdaptiveAvgPool2d(5),
    "adaptive_max": nn.AdaptiveMaxPool2d(4),
    "lp_pool": nn.LPPool2d(2, 3),
    "bilinear": nn.Upsample(scale_factor=1.7, mode="bilinear"),
    "bicubic": nn.Upsample(size=20, mode="bicubic", align_corners=True),
    "nearest": nn.Upsample(scale_factor=2),
    "shuffle": nn.PixelShuffle(2),
    "unfold": nn.Unfold(3, stride=2),
    "prelu": nn.PReLU(8),
    "softmax2d": nn.Softmax(1),
    "grid": Apply(
        lambda x: F.grid_sample(x, x[:, :2].permute(0, 2, 3, 1).tanh(), align_corners=False)
    ),
    "weight_norm": nn.utils.parametrizations.weight_norm(nn.Conv2d(8, 8, 1)),
}
ON_TEXT = {
    "layer_norm": nn.LayerNorm(32),
    "rms_norm": nn.RMSNorm(32, eps=1e-6),
    "lstm": First(nn.LSTM(32, 16, batch_first=True)),
    "gru": First(nn.GRU(32, 16, batch_first=True)),
    "attention": First(nn.MultiheadAttention(32, 4, batch_first=True), 3),
    "encoder": nn.TransformerEncoderLayer(32, 4, 64, 0.0, batch_first=True),
    "conv1d": nn.Conv1d(19, 7, 3),
    "rotary": Apply(rotary),
    "causal": Apply(lambda x: F.scaled_dot_product_attention(*[heads(x)] * 3, is_causal=True)),
    "spelled": Apply(spelled_attention),
    **{name.lower(): getattr(nn, name)() for name in ACTIVATIONS.split()},
    "gelu_tanh": nn.GELU("tanh"),
    "log_softmax": nn.LogSoftmax(-1),
    "normalize": Apply(lambda x: F.normalize(x, dim=-1)),
    "cosine": Apply(lambda x: F.cosine_similarity(x[:, 1:], x[:, :-1], -1)),
    "entropy": Apply(lambda x: F.cross_entropy(x.flatten(0, 1), labels(x), label_smoothing=0.1)),
    "bce": Apply(lambda x: F.binary_cross_entropy_with_logits(x, x.detach().flip(0).sigmoid())),
    "kl": Apply(
        lambda x: F.kl_div(x.log_softmax(-1), x.flip(1).softmax(-1), reduction="batchmean")
    ),
    "huber": Apply(lambda x: F.smooth_l1_loss(x, x.roll(1, 1))),
    "cumsum": Apply(lambda x: x.cumsum(1)),
    "cumprod": Apply(lambda x: x.sigmoid().cumprod(1)),
    "logcumsumexp": Apply(lambda x: x.logcumsumexp(-1)),
    "logsumexp": Apply(lambda x: x.logsumexp(1)),
    "variance": Apply(lambda x: (x + 30).var(-1)),
    "std_mean": Apply(lambda x: torch.stack(torch.std_mean(x, (0, 1)))),
    "norms": Apply(lambda x: x.norm(1, 1) + x.norm(3, 1) + x.abs().amax(1)),
    "prod": Apply(lambda x: (1 + x / 8).prod(-1)),
    "topk": Apply(lambda x: x.topk(4).values.softmax(-1)),
    "sort": Apply(lambda x: x.sort(1).values),
    "einsum": Apply(lambda x: torch.einsum("bti,btj->bij", x, x)),
    "scatter": Apply(lambda x: x.new_zeros(32, 32).index_add(0, labels(x), x.flatten(0, 1))),
    "gather": Apply(lambda x: x.flatten(0, 1)[labels(x)]),
    "where": Apply(lambda x: torch.where(x > 0.3, x.abs().sqrt(), x.expm1())),
    "special": Apply(
        lambda x: x.erf() + (x * x + 1).lgamma() + x.atan2(x.flip(1)) + x.abs().log1p()
    ),
    "power": Apply(lambda x: (x.abs() + 0.1) ** 1.7 / (x * x + 1e-3).rsqrt()),
    "remainder": Apply(lambda x: (x * 3).remainder(1.3) + (x * 3).floor()),
    "quantise": Apply(lambda x: x + ((x * 16).round().clamp(-30, 30) / 16 - x).detach()),
    "cdist": Apply(lambda x: torch.cdist(x.float(), x.float().flip(0) + 1)),
    "fft": Apply(lambda x: torch.fft.rfft(x.float()).abs()),
    "solve": Apply(lambda x: torch.linalg.solve((x @ x.mT).float() + 8 * torch.eye(19), x.float())),
    "cholesky": Apply(lambda x: torch.linalg.cholesky((x @ x.mT).float() + 8 * torch.eye(19))),
}
ON_VOLUMES = {
    "conv3d": nn.Conv3d(8, 4, 3),
    "max_pool3d": nn.MaxPool3d(2),
    "trilinear": nn.Upsample(scale_factor=1.5, mode="trilinear"),
}


class Block(nn.Module):
    def __init__(self, layer, shape):
        super().__init__()
        self.shape = shape
        stems = {IMAGE: nn.Conv2d(8, 8, 1), TEXT: nn.Linear(32, 32), VOLUME: nn.Conv3d(8, 8, 1)}
        self.stem, self.layer = stems[shape], layer

    def forward(self, x):
        return (self.layer(self.stem(x)) * 0.5).tanh()


class Blocks(nn.ModuleDict):
    def forward(self, inputs):
        return {name: self[name](x) for name, x in inputs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32")
    for switch in ("--compile", "--channels-last", "--autocast", "--no-rnn"):
        parser.add_argument(switch, action="store_true")
    args = parser.parse_args()
    dtype = getattr(torch, args.dtype)
    numbers = np.random.default_rng(0)

    def normal(shape, spread=1):
        return torch.from_numpy(numbers.normal(0, spread, shape)).to(dtype)

    model = Blocks()
    for shape, layers in {IMAGE: ON_IMAGES, TEXT: ON_TEXT, VOLUME: ON_VOLUMES}.items():
        model.update({name: Block(layer, shape) for name, layer in layers.items()})
    if args.no_rnn:  # They would break the compiled graph.
        del model["lstm"], model["gru"]
    for weight in model.to(dtype).parameters():
        weight.data = normal(weight.shape, weight[0].numel() ** -0.5 if weight.dim() > 1 else 0.5)
    inputs = {name: normal(block.shape) for name, block in model.items()}
    if args.channels_last:
        inputs |= {name: inputs[name].to(memory_format=torch.channels_last) for name in ON_IMAGES}
    with torch.autocast("cpu", enabled=args.autocast):
        outputs = list((torch.compile(model) if args.compile else model)(inputs).values())
    torch.autograd.backward(outputs, [normal(y.shape).to(y.dtype) for y in outputs])


main()
