"""What the warm interpreter imports before it forks. Nothing here may initialise CUDA."""

from unittest import mock

import torch

# Importing cpp_extension asks whether CUDA is available, which starts the driver and breaks it in every fork.
with mock.patch.object(torch.cuda, "is_available", return_value=True):
    import worker.build.sandboxed.tracing
    import worker.oracle.main
    import worker.runner.main  # noqa: F401
