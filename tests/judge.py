"""Writing small submissions, and grading them through the real pipeline."""

from textwrap import dedent, indent

from kerneljudge.request import GradeRequest
from worker.grader import Grader

AS_ITS_REFERENCE = "import torch\ntorch.backends.cudnn.allow_tf32 = False\nclass ModelNew(Model): pass\n"


def script(forward="return A @ B", top="", arguments="A, B"):
    return (
        f"import ctypes, os, sys, threading, time\nimport torch\n{dedent(top)}\n\n"
        f"class ModelNew(torch.nn.Module):\n    calls = 0\n\n    def forward(self, {arguments}):\n"
        f"        self.calls += 1\n{indent(dedent(forward), ' ' * 8)}\n"
    )


class Judge:
    def __init__(self, settings, kind):
        self.settings = settings
        self.kind = kind
        self.grader = Grader(settings, kind)

    def __call__(self, code, problem=2, size="small", keep_failure=None, **options):
        request = GradeRequest(problem=problem, code=code, size=size, **options)
        result = self.grader.submit(request, keep_failure).result()
        assert (result.runtime_ms is not None) == (result.verdict == "correct" and request.timing != "none")
        return result

    def close(self):
        self.grader.close()


def assert_verdict(result, verdict, words=""):
    assert result.verdict == verdict, (result.message, result.logs)
    assert words in result.message, result.message
