"""Secret inputs for each trial of the built-in problems."""

import torch

from kerneljudge.result import Trial
from problems.signature import Structure
from worker.referee.randomness import secret_generator

_CHUNK = 1 << 26


def fill(values: torch.Tensor, trial: Trial) -> None:
    generator = secret_generator(values.device)
    if trial == "normal":
        values.normal_(generator=generator)
    elif trial == "uniform":
        values.uniform_(generator=generator)
    else:
        # -2, -1, 1 or 2. With no zeros, every dropped term changes its sum.
        for chunk in values.split(_CHUNK):
            chunk.random_(-2, 2, generator=generator)
            chunk.add_(chunk >= 0)


def impose(structure: Structure, matrix: torch.Tensor) -> None:
    if structure == "lower":
        matrix.tril_()
    elif structure == "upper":
        matrix.triu_()
    elif structure == "symmetric":
        matrix.triu_().add_(matrix.triu(1).T)
