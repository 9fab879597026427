"""What the warm interpreter imports before it forks. Nothing here may initialise CUDA."""

import contextlib
import os
from unittest import mock

import torch

# Importing cpp_extension asks whether CUDA is available, which starts the driver and breaks it in every fork.
with mock.patch.object(torch.cuda, "is_available", return_value=True):
    import worker.build.sandboxed.tracing
    import worker.oracle.main
    import worker.runner.main  # noqa: F401
    from worker.runner.gpu import open_cudnn_parts

if os.path.exists("/dev/nvidiactl"):
    with contextlib.suppress(OSError):  # Left to cuDNN, which may not need that part.
        open_cudnn_parts()
    # Triton may be missing, or its compiler. A script that needs them will meet the same error.
    with contextlib.suppress(Exception):
        from worker.model.triton_driver import prepare_driver

        prepare_driver()
