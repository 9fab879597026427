"""What the interpreter that compiles Triton imports before it forks."""

import importlib
from unittest import mock

import torch

from worker.model.triton_driver import hash_installation

# As in worker.sandbox.preload, asking whether CUDA is available would start the driver.
with mock.patch.object(torch.cuda, "is_available", return_value=True):
    importlib.import_module("worker.build.sandboxed.triton_compiling")

# The first operator on a tensor without data imports these, which takes seconds.
with mock.patch.object(torch.cuda, "is_available", return_value=False):
    importlib.import_module("torch._dynamo")
    importlib.import_module("torch.fx.experimental.symbolic_shapes")

hash_installation()
