"""Operators in forward, in backward and on a second stream. An option names the faulty one."""

import torch
from common import OPTIONS, batch, digest


def doubling_operator(name):
    @torch.library.custom_op(f"check::{name}", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return x * (2.01 if name in OPTIONS else 2.0)

    return operator


forward, backward, stream = map(doubling_operator, ("forward", "backward", "stream"))
forward.register_autograd(lambda _, gradient: backward(gradient))
layer = torch.nn.Linear(64, 64).cuda()
y = forward(layer(batch(32, 64)))
y.square().mean().backward()
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    z = stream(y.detach().tanh())
torch.cuda.current_stream().wait_stream(side)
print(digest(z.sin(), layer.weight.grad))
