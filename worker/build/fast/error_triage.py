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
    r"|a function-definition is not allowed here|expected '\}' at end of input"
    r'|no suitable conversion function from "[\w: ]+DeprecatedTypeProperties" to "[\w: ]+ScalarType"'
)
# The thin macros need a semicolon where torch's do, and a name that they lack is an earlier error.
_MISSING_SEMICOLON = re.compile(r"""expected (?:a ";"|(?:',' or )?';'|initializer before)""")
_MACRO_ARGUMENTS = re.compile(r"macro [\"'](\w+)[\"'] (?:passed|requires) \d+ arguments")
_UNDECLARED = re.compile(
    r'identifier "(\w+)" is undefined$'
    r"|'(\w+)' (?:was not declared in this scope|does not name a type|has not been declared)"
)
_NO_MEMBER = re.compile(
    r"""(?:namespace|class) "[^"]+" has no member "(\w+)"|'(\w+)' is not a member of '"""
    r"|'[^']+' (?:\{aka '[^']+'\} )?has no member named '(\w+)'"
)
# An expression has the same type on both paths, and no header changes what these types allow.
_BUILT_IN = (
    r"(?:(?:const|volatile|unsigned|signed|long|short|int|char|bool|float|double|u?int\d+_t|size_t) ?)+"
)
_POINTER = rf"{_BUILT_IN}\*[ *]*(?:const|__restrict__| )*"
_PLAIN_TYPE = rf'"(?:{_POINTER}|{_BUILT_IN})"'
_OF_PLAIN_TYPES = re.compile(
    rf"expression must have [\w -]+ type but it has type {_PLAIN_TYPE}$"
    rf"|a value of type {_PLAIN_TYPE} cannot be (?:assigned to|used to initialize) "
    rf"an entity of type {_PLAIN_TYPE}$"
    rf'|argument of type "{_POINTER}" is incompatible with parameter of type {_PLAIN_TYPE}$'
    r'|class "(?:std::(?:tuple|vector|optional)<.*>|dim3|(?:float|int|uint|double)[1-4])" has no member'
    r'|no instance of constructor "dim3::dim3" matches|expected a member name'
)
_ON_THE_WRONG_SIDE = re.compile(r'calling a __(?:host|device)__ function\("(\w+)\b(?!::)')
_MIN_OR_MAX = re.compile(r'no instance of overloaded function "std::m(?:in|ax)" matches')
_NO_COMPARISON = re.compile(r'no operator "([=!]=)" matches these operands')
_NAMES_TYPES = re.compile(r"\b(?:using|template)\b")
_CUDA_KEYWORDS = ("__global__", "__device__", "__host__", "__shared__")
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
    lines = source.text.split("\n")
    line = "".join(lines[error.line - 1 : error.line])
    if any(
        kind.match(error.message) for kind in (_WHATEVER_THE_HEADERS, _MISSING_SEMICOLON, _OF_PLAIN_TYPES)
    ):
        return True
    if found := _MACRO_ARGUMENTS.match(error.message):
        return found[1] == "assert" or bool(re.search(rf"#\s*define\s+{found[1]}\(", source.text))
    if found := _UNDECLARED.match(error.message):
        return not _stock_may_declare(found[1] or found[2], line, source)
    if found := _NO_MEMBER.match(error.message) or _ON_THE_WRONG_SIDE.match(error.message):
        return not diff.mentions(found[found.lastindex or 0], source.stage)
    if _MIN_OR_MAX.match(error.message):
        # Only torch's headers may have brought the overloads that take a list.
        return not re.search(r"\bm(?:in|ax)\b[^;(]{0,99}\(\s*\{|initializer_list", source.code)
    if found := _NO_COMPARISON.match(error.message):
        return re.findall(rf"{found[1]}\s*(\w*)", line) == ["nullptr"]
    if _IN_PLAIN_CODE.match(error.message):
        # The statement may have begun on an earlier line.
        nearby = "\n".join(lines[max(0, error.line - 3) : error.line])
        return not _uses_a_library(nearby, diff)
    return False


def _uses_a_library(code: str, diff: HeaderDiff) -> bool:
    return bool(
        _QUALIFIER_METHOD_OR_MACRO.search(code)
        or diff.library_names.intersection(re.findall(r"\b(\w+)\s*\(", code))
        or any(word in diff.global_names or word in diff.macros for word in WORD.findall(code))
    )


def _stock_may_declare(name: str, line: str, source: ThinSource) -> bool:
    diff = source.diff
    known = [names[name] for names in (diff.macros, diff.global_names, diff.std_names) if name in names]
    # Flags such as -mavx2 and -fopenmp make torch include headers that the header diff did not see.
    from_unseen_header = name.startswith(("_", "omp_")) and name not in _CUDA_KEYWORDS
    if from_unseen_header or any(found.stage <= source.stage for found in known):
        return True
    is_operand = re.search(rf"[-+*/%=\[]\s*{name}\b(?!\s*[(<:{{])", line) and not _NAMES_TYPES.search(line)
    if name in _CUDA_KEYWORDS or is_operand:
        return False
    # A call can find a function through its arguments, and the header diff misses some forms of typedef.
    is_function_or_type = re.search(rf"\b{name}\s*(?:\(|<[\w\s:,]*>|\s[*&]*[A-Za-z_]|[*&]\s)", source.text)
    return bool(is_function_or_type) and (
        name in diff.library_names or (len(name) > 3 and diff.mentions(name, source.stage))
    )
