"""What the worker leaves for a diagnosis in its sandbox's folder, and what it finds there afterwards."""

from kerneljudge.request import Dtype
from problems.signature import Data, ElementType, Signature, Structure

TOOL_FOLDER = "tool"
"""The tool's home, which holds its report. The script cannot write there."""
SCRIPT_FOLDER = "script"
SHARED_FOLDER = "tmp"
PACKAGES_FOLDER = "packages"
"""Links to our own. A new interpreter has to list their folder, and no sandbox may list a checkout."""

REPORT = f"{TOOL_FOLDER}/report"
CONNECTOR = f"{TOOL_FOLDER}/connector.so"
JOB = "job.json"
INPUT_ADDRESSES = "inputs.json"
"""Written in the script's folder just before the call of forward."""


class Job(Data):
    signature: Signature
    dtype: Dtype
    structures: tuple[Structure, ...] | None
    """Of a built-in problem's operands. None for a reference."""
    weight_types: tuple[ElementType, ...] = ()
    signed: bool = True
    """Whether the inputs are normal values, or else the problem's own."""
    profiled: bool = False
