"""The closed list of errors that a stock build would only repeat. Any other error falls back to it."""

import re
from collections.abc import Mapping

from worker.build.diagnostics import CompileError
from worker.build.fast.compatibility import ThinSource
from worker.build.fast.declarations import WORD
from worker.build.fast.header_diff import HeaderDiff

_OF_A_TOOL = re.compile(
    r"nvcc: Unsupported gpu architecture|ptxas: |cannot find -l|'\w+' is declared but never defined"
)
_SECOND_MODULE = re.compile(r"multiple definition of `PyInit_|redefinition of 'void\*? (?:PyInit|kj_fill)_")
_WHATEVER_THE_HEADERS = re.compile(
    r"\S+: (?:No such file or directory|File name too long)|#include expects|invalid preprocessing directive"
    r"|missing terminating . character|missing closing quote|stray '.+' in program|unrecognized token"
    r"|unterminated (?:comment|#|argument list)|#e\w+ without #if"
    r'|no suitable conversion function from "[\w: ]+DeprecatedTypeProperties" to "[\w: ]+ScalarType"'
)
_MACRO_ARGUMENTS = re.compile(r"macro [\"'](\w+)[\"'] (?:passed|requires) \d+ arguments")
_UNDECLARED = re.compile(
    r'identifier "(\w+)" is undefined$'
    r"|'(\w+)' (?:was not declared in this scope|does not name a type|has not been declared)"
)
_NO_MEMBER = re.compile(r'(?:namespace|class) "(?:torch|at|c10)\b[\w:]*" has no member "(\w+)"')
_IN_PLAIN_CODE = re.compile(
    r"expected (?:an? )?(?:[\"'].[\"']|expression|identifier|declaration|statement|primary-expression)"
    r'|"\w+" has already been declared in the current scope|redeclaration of|.* shadows a parameter'
    r"|expression must (?:have a constant value|be a modifiable lvalue)|a variable length array cannot"
    r"|too (?:few|many) arguments (?:in function call|to function)"
    r"|a __global__ function call must be configured"
)
_QUALIFIER_METHOD_OR_MACRO = re.compile(r"::|\.\s*\w+\s*[(<]|\b[A-Z0-9]+_\w+\s*\(")


def is_the_scripts_own(error: CompileError, sources: Mapping[str, ThinSource]) -> bool:
    if _SECOND_MODULE.match(error.message):
        return True
    if error.in_header:
        return False
    if error.unit is None or error.line is None:
        return bool(_OF_A_TOOL.match(error.message))
    if error.unit not in sources:
        return False
    source = sources[error.unit]
    diff = source.diff
    if _WHATEVER_THE_HEADERS.match(error.message):
        return True
    if found := _MACRO_ARGUMENTS.match(error.message):
        return found[1] == "assert" or bool(re.search(rf"#\s*define\s+{found[1]}\(", source.text))
    if found := _UNDECLARED.match(error.message):
        return not _stock_may_declare(found[1] or found[2], source)
    if found := _NO_MEMBER.match(error.message):
        return not diff.mentions(found[1], source.stage)
    if _IN_PLAIN_CODE.match(error.message):
        # The statement may have begun on an earlier line.
        nearby = "\n".join(source.text.split("\n")[max(0, error.line - 3) : error.line])
        return not _uses_a_library(nearby, diff)
    return False


def _uses_a_library(code: str, diff: HeaderDiff) -> bool:
    return bool(
        _QUALIFIER_METHOD_OR_MACRO.search(code)
        or diff.library_names.intersection(re.findall(r"\b(\w+)\s*\(", code))
        or any(word in diff.global_names or word in diff.macros for word in WORD.findall(code))
    )


def _stock_may_declare(name: str, source: ThinSource) -> bool:
    diff = source.diff
    known = [names[name] for names in (diff.macros, diff.global_names, diff.std_names) if name in names]
    # Flags such as -mavx2 and -fopenmp make torch include headers that the header diff did not see.
    if name.startswith(("_", "omp_")) or any(found.stage <= source.stage for found in known):
        return True
    # A call can find a function through its arguments, and the header diff misses some forms of typedef.
    is_function_or_type = re.search(rf"\b{name}\s*(?:\(|<[\w\s:,]*>|\s[*&]*[A-Za-z_]|[*&]\s)", source.text)
    return bool(is_function_or_type) and (
        name in diff.library_names or (len(name) > 3 and diff.mentions(name, source.stage))
    )
