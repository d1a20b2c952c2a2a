"""Results of which kernels leave a part unset, and which the program does not read.

Both are allocated before any memory is freed, so they hold what the allocator was filled with.
"""

import torch
from common import batch


# Like flash-attn, whose random state is set only under dropout.
@torch.library.custom_op("check::attend", mutates_args=())
def attend(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    state = torch.empty(2, dtype=torch.int64, device=x.device)
    return (x @ x.t()).softmax(-1) @ x, state


x, experts = batch(64, 32), batch(2, 32, 32)
operands = x.bfloat16(), experts.bfloat16().mT, torch.tensor([16, 48], dtype=torch.int32).cuda()
routed = torch._grouped_mm(*operands)
print(attend(routed[:48].float())[0].sum().item())
