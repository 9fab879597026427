"""What the warm interpreter imports before it forks. Nothing here may initialise CUDA."""

import torch.utils.cpp_extension  # noqa: F401
