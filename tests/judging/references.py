"""Writing small references, and solutions for them."""

from textwrap import dedent, indent

_IMPORTS = "import ctypes, os, sys, threading, time\nimport torch\nfrom torch import nn\n"


def _model(name, forward, init, arguments):
    return (
        f"\nclass {name}(nn.Module):\n    calls = 0\n\n    def __init__(self, width):\n"
        f"        super().__init__()\n{indent(dedent(init), ' ' * 8)}\n\n"
        f"    def forward(self, {arguments}):\n        self.calls += 1\n{indent(dedent(forward), ' ' * 8)}\n"
    )


def reference(forward, init="", inputs="[torch.rand(128, 64)]", arguments="x", top=""):
    return (
        f"{_IMPORTS}{dedent(top)}\n{_model('Model', forward, init, arguments)}\n"
        f"def get_inputs():\n    return {inputs}\n\ndef get_init_inputs():\n    return [64]\n"
    )


def solution(forward, init="", arguments="x", top=""):
    return f"{_IMPORTS}{dedent(top)}\n{_model('ModelNew', forward, init, arguments)}"


LINEAR = "self.linear = nn.Linear(width, width)"
LINEAR_RELU = reference("return self.linear(x).relu()", LINEAR)


def against(judge, source, code, **options):
    return judge(code, None, reference=source, **options)
