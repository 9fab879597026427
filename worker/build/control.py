"""The known-good script whose build shows whether the build stage works."""

import uuid

_SCRIPT = """from torch.utils.cpp_extension import load_inline
for bare in {bare}:
    source = "// {unseen}"
    load_inline("control", source, source if {cuda} else None, no_implicit_headers=bare)
class ModelNew: pass
"""


def control_script(*, cuda: bool, fast: bool) -> str:
    """It is read, traced and built by each path, in seconds. No cache has seen it."""
    return _SCRIPT.format(bare=[True, False] if fast else [True], unseen=uuid.uuid4().hex, cuda=cuda)
