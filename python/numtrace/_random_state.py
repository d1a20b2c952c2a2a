"""The state of every global random number generator that a PyTorch program draws from."""

import random
import sys

import torch


class RandomState:
    def __init__(self) -> None:
        self._python = random.getstate()
        self._numpy = sys.modules["numpy"].random.get_state() if "numpy" in sys.modules else None
        self._host = torch.get_rng_state()
        # Asking would start CUDA, which a program that forks later cannot afford.
        self._cuda = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else None

    def restore(self) -> None:
        random.setstate(self._python)
        if self._numpy is not None:
            sys.modules["numpy"].random.set_state(self._numpy)
        torch.set_rng_state(self._host)
        if self._cuda is not None:
            torch.cuda.set_rng_state_all(self._cuda)
        else:  # If CUDA has started since, its generators began at their seeds.
            for generator in torch.cuda.default_generators:
                generator.manual_seed(generator.initial_seed())
