"""The same start for every plugin, whatever ran before it."""

import random

import numpy as np
import torch

from otdabench.runner.machine.threads import use_threads


def start_afresh(seed: int, device: torch.device, threads: int) -> None:
    """Seed every generator, and undo the global settings that an earlier plugin may have left."""
    random.seed(seed)
    np.random.seed(seed)
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
    torch.set_grad_enabled(True)
    torch.set_default_dtype(torch.float32)
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    use_threads(threads)
