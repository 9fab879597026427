"""Runs in a sandbox: reads a script without running it, which saves importing torch for plain builds."""

import ast
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerneljudge.result import Diagnostic, Verdict
from worker.build.bundle import BuildFailure
from worker.build.static_specs import NO_MODEL, REPORT, REPORT_FILE, StaticSpecs
from worker.extension import MAX_EXTENSIONS, MAX_SPEC_BYTES, SCRIPT_FILE, ExtensionSpec

_FILE = "<submission>"
_LOADER = "torch.utils.cpp_extension.load_inline"
_MAX_NODES = 1000
_SAFE_IMPORTS = {
    *("torch", "torch.nn", "torch.nn.functional", "torch.utils.cpp_extension", _LOADER),
    *("torch.Tensor", "torch.utils.cpp_extension.load", "math", "numpy", "os", "sys", "time"),
}
_GPU_LANGUAGES = {"triton", "cutlass", "cutlass_cppgen", "tilelang"}
_MAY_BUILD = re.compile(r"load_inline|cpp_extension")
_MAY_BIND_ANYTHING = re.compile(r"\b(?:exec|eval|globals|locals|vars|setattr)\b|import \*")

# Python warns of odd escapes in the text that it parses. That is the submission's business, not our log's.
warnings.filterwarnings("ignore", module=re.escape(_FILE))


class _NotPlain(Exception):
    pass


def read() -> None:
    script = Path(SCRIPT_FILE).read_bytes().decode(errors="surrogatepass")
    Path(REPORT_FILE).write_bytes(REPORT.dump_json(read_script(script)))


def read_script(script: str) -> StaticSpecs:
    try:
        tree = ast.parse(script, _FILE)
        compile(script, _FILE, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", None) or str(error) or "nested too deeply"
        found = Diagnostic(
            line=getattr(error, "lineno", None), message=f"{type(error).__name__}: {cause[:500]}"
        )
        return StaticSpecs(BuildFailure(Verdict.COMPILE_ERROR, found.with_line, [found]))
    if "ModelNew" not in script and not _MAY_BIND_ANYTHING.search(script):
        return StaticSpecs(NO_MODEL)
    imported = (name for node in ast.walk(tree) for name in _imports(node).values())
    gpu = any(name.partition(".")[0] in _GPU_LANGUAGES for name in imported)
    if not any(isinstance(node, ast.ClassDef) and node.name == "ModelNew" for node in tree.body):
        return StaticSpecs(needs_gpu=gpu)
    try:
        return StaticSpecs(specs=_plain_calls(tree) if _MAY_BUILD.search(script) else [], needs_gpu=gpu)
    except (_NotPlain, TypeError, ValueError, ArithmeticError, RecursionError):
        return StaticSpecs(needs_gpu=gpu)


@dataclass(frozen=True)
class _Imported:
    name: str


def _plain_calls(tree: ast.Module) -> list[ExtensionSpec]:
    """Follows the top-level statements up to the last that may build. Gives up at an unknown effect."""
    last = max((index for index, statement in enumerate(tree.body) if _may_build(statement)), default=-1)
    assignments = (statement for statement in tree.body[: last + 1] if isinstance(statement, ast.Assign))
    if sum(1 for statement in assignments for _ in ast.walk(statement)) > _MAX_NODES:
        raise _NotPlain
    names: dict[str, Any] = {}
    specs: list[ExtensionSpec] = []
    for statement in tree.body[: last + 1]:
        match statement:
            case ast.Import() | ast.ImportFrom():
                for alias, name in _imports(statement).items():
                    if name not in _SAFE_IMPORTS or (name == _LOADER and alias != "load_inline"):
                        raise _NotPlain
                    names[alias.partition(".")[0]] = _Imported(
                        name.partition(".")[0] if "." in alias else name
                    )
            case ast.Assign(
                targets=[ast.Name(id=target)], value=(ast.Call() as call) | ast.Attribute(ast.Call() as call)
            ):
                if _value(call.func, names) != _Imported(_LOADER) or not all(
                    each.arg for each in call.keywords
                ):
                    raise _NotPlain
                arguments = tuple(_value(argument, names) for argument in call.args)
                keywords = {str(each.arg): _value(each.value, names) for each in call.keywords}
                specs.append(ExtensionSpec.from_call(arguments, keywords))
                if specs[-1].extra_include_paths or len(specs) > MAX_EXTENSIONS:
                    raise _NotPlain
                names.pop(target, None)
            case ast.Assign(targets=[ast.Name(id=target)], value=value):
                names[target] = _value(value, names)
                if names[target] == _Imported(_LOADER):
                    raise _NotPlain
            case ast.Expr(value=ast.Constant()):
                pass
            case ast.FunctionDef() | ast.ClassDef() if _only_defines(statement) and not _may_build(statement):
                names.pop(statement.name, None)
            case _:
                raise _NotPlain
    return specs


def _only_defines(node: ast.AST) -> bool:
    """Whether running this definition calls nothing."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.decorator_list:
        evaluated: list[ast.AST]
        if isinstance(node, ast.FunctionDef):
            evaluated, members = [node.args, node.returns or ast.Pass()], []
        else:
            evaluated, members = [*node.bases, *node.keywords], node.body
        calls = any(
            isinstance(part, ast.Call | ast.NamedExpr) for each in evaluated for part in ast.walk(each)
        )
        return not calls and all(map(_only_defines, members))
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _may_build(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        words = [getattr(node, "id", ""), getattr(node, "attr", ""), *_imports(node).values()]
        named = isinstance(node, ast.Constant) and node.value == "load_inline"
        if named or "load" in words or any(map(_MAY_BUILD.search, words)):
            return True
    return False


def _imports(node: ast.AST) -> dict[str, str]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return {}
    prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return {alias.asname or alias.name: prefix + alias.name for alias in node.names}


def _value(node: ast.expr | None, names: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Attribute(value=owner, attr=attribute) if isinstance(
            module := _value(owner, names), _Imported
        ):
            return _Imported(f"{module.name}.{attribute}")
        case ast.List(elts=items) | ast.Tuple(elts=items):
            values = _bounded([_value(item, names) for item in items])
            return values if isinstance(node, ast.List) else tuple(values)
        case ast.Dict(keys=keys, values=items):
            return dict(
                zip(
                    _bounded([_value(key, names) for key in keys]),
                    _bounded([_value(item, names) for item in items]),
                    strict=True,
                )
            )
        case ast.JoinedStr(values=parts):
            return "".join(_bounded([_value(part, names) for part in parts]))
        case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
            return format(*_bounded([_value(inner, names)]))
        case ast.BinOp(left=left, op=ast.Add() | ast.Mult() as operator, right=right):
            first, second = _bounded([_value(left, names), _value(right, names)])
            if isinstance(operator, ast.Add):
                return first + second
            if isinstance(first, int) and isinstance(second, int):
                return first * second
    raise _NotPlain


def _bounded(values: list[Any]) -> list[Any]:
    """Only short texts and small numbers combine, so that a script cannot double its way to gigabytes."""
    small = all(
        isinstance(value, str) or (isinstance(value, int) and abs(value) < 1 << 64) for value in values
    )
    if not small or sum(len(value) for value in values if isinstance(value, str)) > MAX_SPEC_BYTES // 32:
        raise _NotPlain
    return values
