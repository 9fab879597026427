"""The direction of imports. Those inside functions and under TYPE_CHECKING count too."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
LAYERS = ("kerneljudge", "common", "problems", "store", "worker", "app")
SANDBOXED = (
    "worker.runner",
    "worker.model",
    "worker.build.sandboxed",
    "worker.diagnose.sandboxed",
    "worker.oracle",
    "worker.sandbox.preload",
    "worker.sandbox.preload_stand_ins",
)


def is_sandboxed(module):
    return any(f"{module}.".startswith(f"{package}.") for package in SANDBOXED)


def imported_by(path, modules):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (name if (name := f"{base}.{each.name}") in modules else base for each in node.names)


@pytest.fixture(scope="module")
def graph():
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for layer in LAYERS
        for path in (ROOT / layer).rglob("*.py")
    }
    return {module: set(imported_by(path, files)) & files.keys() - {module} for module, path in files.items()}


@pytest.fixture(scope="module")
def imports(graph):
    return [(module, imported) for module in graph for imported in sorted(graph[module])]


def test_a_layer_imports_only_those_below_it(imports):
    def layer(module):
        return LAYERS.index(module.split(".")[0])

    assert ("app.cli.main", "common.settings") in imports
    assert [(module, imported) for module, imported in imports if layer(imported) > layer(module)] == []


def test_there_are_no_cycles(graph):
    graphlib.TopologicalSorter(graph).prepare()  # Raises CycleError, which names the modules.


def test_trusted_code_imports_nothing_that_runs_in_a_sandbox(imports):
    importers = [pair for pair in imports if is_sandboxed(pair[1])]
    assert ("worker.sandbox.preload", "worker.runner.main") in importers
    assert [pair for pair in importers if not is_sandboxed(pair[0])] == []
