"""What the worker leaves for a diagnosis in its sandbox's folder, and what it finds there afterwards."""

from problems.signature import Data, Signature
from worker.ipc.description import Values
from worker.ipc.recipe import Recipe

TOOL_FOLDER = "tool"
"""The tool's home, which holds its report. The script cannot write there."""
SCRIPT_FOLDER = "script"
SHARED_FOLDER = "tmp"
PACKAGES_FOLDER = "packages"
"""Links to our own. A new interpreter has to list their folder, and no sandbox may list a checkout."""

REPORT = f"{TOOL_FOLDER}/report"
CONNECTOR = f"{TOOL_FOLDER}/connector.so"
TARGET = "target.json"
INPUT_ADDRESSES = "inputs.json"
"""Written in the script's folder just before the call of forward."""


class Target(Data):
    """The call that a tool watches."""

    signature: Signature
    recipe: Recipe
    values: Values
    profiled: bool = False
