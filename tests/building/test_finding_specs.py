"""Finding out what a script builds: by reading it, by running it, and after the runner has asked."""

import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import IMPORTS, MODEL, PRODUCT, call_of, line_of, python_script, script_of
from worker.build.bundle import Bundle
from worker.build.sandboxed.reading import read_script
from worker.build.traced_specs import trace_specs
from worker.extension import MAX_EXTENSIONS, ExtensionSpec

GOOD, BAD = call_of(), call_of("int broken = undeclared;\n" + PRODUCT)
EMPTY_MODEL = "\nclass ModelNew: pass\n"


def names(bundle):
    return [(extension.spec.name, extension.failure is None) for extension in bundle.extensions]


@pytest.mark.parametrize(
    "body",
    [
        f"ext = {GOOD}",
        f"run = {GOOD}.run",
        '"""Doc."""\nN = 4 * 2\nhead = f"int n = {N + 1};"\nflags = ["-O3"]\n'
        'ext = load_inline("a", [head + "x", "y"], None, None, {"f": "doc"}, flags, with_cuda=1)',
        'import torch.utils.cpp_extension as c\na = c.load_inline("a", "x")\nb = load_inline("b", "y", "z")',
        'import torch.utils.cpp_extension\na = torch.utils.cpp_extension.load_inline("a", "x")\nprint(a)',
        f"class Early(torch.nn.Module):\n    def forward(self, A: torch.Tensor): return ext\next = {GOOD}",
    ],
    ids=range(6),
)
def test_static_and_traced_specs_agree(builder, body):
    script = IMPORTS + body + EMPTY_MODEL
    assert (
        read_script(script).specs
        == trace_specs(builder.assets.sandboxes, Bundle(script, "9.0"), "cuda").missing
        != []
    )


def test_what_is_built_in_init(builder):
    call = GOOD.replace("\n", " ")
    bundle = builder.build(
        f"{IMPORTS}class ModelNew:\n    def __init__(self):\n        self.run = {call}.run\n", "9.0"
    )
    assert (names(bundle), bundle.failure) == ([("ext", True)], None)


def test_a_caught_error_is_not_the_verdict_and_the_fallback_is_built(builder):
    script = f"{IMPORTS}try:\n    ext = {BAD}\nexcept RuntimeError:\n    ext = {GOOD}{MODEL}"
    bundle = builder.build(script, "9.0")
    assert (names(bundle), bundle.failure) == ([("ext", False), ("ext", True)], None)
    assert "undeclared" in bundle.failure_of(bundle.extensions[0].spec.digest).message


def test_an_uncaught_error_is(builder):
    script = f"{IMPORTS}def make():\n    return {BAD}\next = make(){MODEL}"
    failure = builder.build(script, "9.0").failure
    assert (failure.verdict, failure.diagnostics[0].line) == (
        Verdict.COMPILE_ERROR,
        line_of(script, "undeclared"),
    )


def test_the_script_is_told_of_the_device_that_it_will_run_on(builder):
    script = python_script(
        """
        there = torch.cuda.is_available()
        load_inline("sm%d%d" % torch.cuda.get_device_capability() if there else "cpu", "")
        class ModelNew: pass
        """
    )
    asked = [
        trace_specs(builder.assets.sandboxes, Bundle(script, "8.6"), kind).missing[0].name
        for kind in ("cuda", "cpu")
    ]
    assert asked == ["sm86", "cpu"]


def test_nothing_is_settled_by_what_only_a_gpu_could_answer(builder, nvcc):
    script = (
        f"{IMPORTS}try:\n    torch.cuda.get_device_properties(0)\nexcept BaseException:\n    {BAD}{MODEL}"
    )
    bundle = builder.build(script, "9.0")
    assert (bundle.extensions, bundle.failure) == ([], None)


@pytest.mark.parametrize(
    "fault",
    [
        "raise ValueError",
        "import os; os._exit(3)",
        "import os; os.abort()",
        "load_inline(1, 2, nonsense=3)",
        "import os; open('report.json', 'w').write('[' * 99999); os._exit(0)",
        "import os; open('report.json', 'w').write('{\"missing\": [{}], \"uncaught\": 1}'); os._exit(0)",
        "import os; os.mkfifo('report.json'); os._exit(0)",
    ],
)
def test_other_faults_are_left_for_the_run_stage(builder, fault):
    bundle = builder.build(f"{IMPORTS}{fault}\next = {GOOD}{MODEL}", "9.0")
    assert (bundle.extensions, bundle.failure) == ([], None)


def test_a_script_that_never_ends(make_builder):
    failure = make_builder(load_seconds=1).build(f"{IMPORTS}while True: pass\n{GOOD}{MODEL}", "9.0").failure
    assert (failure.verdict, failure.message) == (
        Verdict.TIMEOUT,
        "Loading the script went past its limit of 1 s.",
    )


@pytest.mark.parametrize("script", ["x = 1", "# ModelNew\nx = 1", "def f():\n    class ModelNew: pass"])
def test_no_model(builder, script):
    assert builder.build(script, "9.0").failure.verdict == Verdict.INVALID


def test_a_model_that_is_assigned(builder):
    assert builder.build("class A: pass\nModelNew = A", "9.0").failure is None


@pytest.mark.parametrize(
    "line", ["import triton.language as tl", "from cutlass import cute", "import tilelang"]
)
def test_a_gpu_language_needs_a_gpu_and_no_build(builder, line):
    bundle = builder.build(line + EMPTY_MODEL, "9.0")
    assert (bundle.needs_gpu, bundle.extensions, bundle.failure) == (True, [], None)
    assert not builder.build("import torch  # not triton" + EMPTY_MODEL, "9.0").needs_gpu


def test_a_build_that_the_runner_asks_for(builder):
    script = f"{IMPORTS}class ModelNew:\n    def forward(self):\n        return {GOOD}"
    first = builder.build(script, "9.0")
    assert first.extensions == []
    (spec,) = read_script(script_of()).specs
    travelled = Bundle.from_bytes(first.with_wanted(spec).to_bytes())
    second = builder.build(script, "9.0", resume=travelled)
    assert (names(second), second.wanted) == ([("ext", True)], None)
    assert second.stage_seconds["build"] > first.stage_seconds["build"]
    assert Bundle.from_bytes(second.to_bytes()) == second


def test_asking_for_ever_ends(builder):
    bundle = builder.build(EMPTY_MODEL, "9.0")
    for number in range(MAX_EXTENSIONS + 1):
        assert bundle.failure is None
        bundle = builder.build(
            EMPTY_MODEL, "9.0", resume=bundle.with_wanted(ExtensionSpec(f"bad name {number}"))
        )
    assert f"limit of {MAX_EXTENSIONS} extensions" in bundle.failure.message


def test_a_name_drawn_anew_on_each_run_still_finds_its_build(builder):
    call = GOOD.replace("'ext'", "f'ext_{uuid.uuid4().hex}'")
    bundle = builder.build(f"import uuid\n{IMPORTS}ext = {call}{MODEL}", "9.0")
    assert len(bundle.extensions) == 1
    assert trace_specs(builder.assets.sandboxes, bundle, "cuda").missing == []
