import os
import textwrap
import uuid
from unittest import mock

import torch.utils.cpp_extension

from worker.build.diagnostics import read_errors
from worker.build.fast.compatibility import check_thin_compatible
from worker.build.fast.compile import build_fast
from worker.build.fast.error_triage import is_the_scripts_own
from worker.build.flags import aimed_at
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT
from worker.extension import ExtensionSpec
from worker.model import extensions

MODEL = "\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return ext.run(A, B)\n"
IMPORTS = "import torch\nfrom torch.utils.cpp_extension import load_inline\n\n"
RUN = "torch::Tensor run(torch::Tensor A, torch::Tensor B)"
PRODUCT = f"{RUN} {{ return torch::matmul(A, B); }}"


def call_of(cpp=PRODUCT, cuda=None, **arguments):
    arguments = {"name": "ext", "functions": ["run"]} | arguments
    sources = f'cpp_sources=r"""{cpp} """,\n' + (f'cuda_sources=r"""{cuda} """,\n' if cuda else "")
    return (
        f"load_inline(\n{sources}{''.join(f'{key}={value!r},{chr(10)}' for key, value in arguments.items())})"
    )


def script_of(cpp=PRODUCT, cuda=None, **arguments):
    return f"{IMPORTS}ext = {call_of(cpp, cuda, **arguments)}{MODEL}"


def bare(source="", cuda=None, **arguments):
    """A stock build without torch's headers, which is quick."""
    return script_of(unseen(source), cuda, functions=None, no_implicit_headers=True, **arguments)


def python_script(body):
    return IMPORTS + textwrap.dedent(body)


def unseen(source=PRODUCT):
    return f"// {uuid.uuid4().hex}\n{source}"


def line_of(script, text):
    (number,) = [number for number, line in enumerate(script.split("\n"), 1) if text in line]
    return number


def first_errors(builder, lines, *, cuda=False):
    """Of each line, from one fast build of all: its first error, and whether that would be reported."""
    assets, unit = builder.assets, DEVICE_UNIT if cuda else HOST_UNIT
    # The first error keeps the build on the fast path, and the gaps keep each line from affecting the next.
    source = "\n\n\n".join(["int first = never_declared;", *lines])
    spec = aimed_at(ExtensionSpec("ext", **{"cuda_sources" if cuda else "cpp_sources": (source,)}), "9.0")
    text = assets.torch_flags().units(spec)[unit]
    thin = {unit: check_thin_compatible(text, (), assets.header_diff(unit), assets.torch_dirs)}
    with mock.patch("worker.build.artifact._KEPT_LOG_CHARACTERS", None):
        errors = read_errors(build_fast(assets, spec).log, most=100)
    return {
        text.split("\n")[error.line - 1]: (error.message, is_the_scripts_own(error, thin))
        for error in reversed(errors)
        if error.line
    }


def load(bundle, folder, index=0):
    """Loads one of our own test extensions into this process, by the runner's loader."""
    assert not bundle.failure, bundle.failure.diagnostics
    bundle.unpack(folder)
    spec = bundle.extensions[index].spec
    arguments = spec.to_json() | {"functions": None if spec.functions is None else dict(spec.functions)}
    del arguments["arch_list"], arguments["headers"], arguments["binding"], arguments["separate_files"]
    with (
        mock.patch.multiple(torch.utils.cpp_extension, load_inline=None, load=None),
        # A sandbox has none of the machine's variables.
        mock.patch.dict(os.environ, TORCH_CUDA_ARCH_LIST=""),
    ):
        extensions.install(folder, on_missing=None)
        return torch.utils.cpp_extension.load_inline(**arguments)
