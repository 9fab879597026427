"""What a runner's scratch folder holds beside the unpacked bundle."""

NATIVE_LIBRARY = "native.lib"
WANTED_BUILD = "wanted.json"
"""Written by the runner: the arguments of a load_inline call that was not built yet."""
REFERENCE = "reference.py"
"""An oracle's folder has it too."""
