"""Random numbers that a submission cannot predict."""

import secrets

import torch


def secret_generator(device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(secrets.randbits(63))
