"""Runs in a sandbox, as a runner would: calls ModelNew on real tensors and prints what Triton looks up.

Triton's driver is the real one, linked against a stub. Only loading, launching and timing are left out.
"""

import ctypes
import json
import sys
from pathlib import Path

import pytest
import torch
import triton

from worker.ipc.recipe import Recipe
from worker.model.loading import Loader
from worker.model.triton_cache import install_triton_cache
from worker.model.triton_driver import prepare_driver


def run():
    folder, lookups = Path.cwd(), []
    (folder / "libcuda.so.1").symlink_to(folder / "links/libcuda.so")
    ctypes.CDLL(str(folder / "libcuda.so.1"))
    triton.knobs.nvidia.libcuda_path = str(folder)
    prepare_driver()
    driver = triton.runtime.driver.active
    driver.get_current_device = driver.get_current_stream = lambda *_: 0
    driver.get_device_capability = lambda device: (9, 0)
    driver.utils.get_device_properties = lambda device: {"max_shared_mem": 1 << 20}
    driver.utils.load_binary = lambda *_: (None, None, 0, 0, 1024)
    driver.launcher_cls.__call__ = lambda *_: None
    triton.testing.do_bench = lambda launch, quantiles, **_: launch() or quantiles
    triton.knobs.build.impl = lambda name, *_: pytest.fail(f"Triton compiles {name} in C.")
    triton.knobs.compilation.listener = lambda src, cache_hit, **_: lookups.append([src.name, cache_hit])
    torch.Tensor.is_cuda = True

    install_triton_cache(folder)
    loader = Loader(folder, Recipe(dtype="fp16", mode="train", entry_point="Model"), "cpu")
    reference = loader.reference
    model = loader.submitted_class()(*reference.get_init_inputs())
    inputs = [each.half() if torch.is_tensor(each) else each for each in reference.get_inputs()]
    imported = set(sys.modules)
    model.half()(*inputs)
    late = [name for name in sys.modules.keys() - imported if name.startswith("triton.")]
    assert not late, f"Every run would import {late} on the GPU's turn."
    print(json.dumps(lookups))
