"""The closed list of errors that a stock build would only repeat. Any other error falls back to it."""

import re
from collections.abc import Mapping

from worker.build.declarations import WORD
from worker.build.diagnostics import CompileError
from worker.build.fit import Fit

_OF_A_TOOL = re.compile(
    r"nvcc: Unsupported gpu architecture|ptxas: |cannot find -l|multiple definition of `PyInit_"
)
_WHATEVER_THE_HEADERS = re.compile(
    r"\S+: (?:No such file or directory|File name too long)|missing terminating . character|stray '.+' in program"
    r"|#include expects|invalid preprocessing directive|unterminated (?:comment|#|argument list)|#e\w+ without #if"
    r"|missing closing quote|unrecognized token|redefinition of '.* (?:PyInit|kj_fill)_"
    r"|no suitable conversion function from \"(?:const )?at::\w+::DeprecatedTypeProperties\" to \"(?:const )?c10::\w+::ScalarType\""
)
_MACRO_ARGUMENTS = re.compile(r"macro [\"'](\w+)[\"'] (?:passed|requires) \d+ arguments")
_UNDECLARED = re.compile(
    r"identifier \"(\w+)\" is undefined$|'(\w+)' (?:was not declared in this scope|does not name a type|has not been declared)"
)
_NO_MEMBER = re.compile(r"(?:namespace|class) \"(?:torch|at|c10)\b[\w:]*\" has no member \"(\w+)\"")
_IN_PLAIN_CODE = re.compile(
    r"expected (?:an? )?(?:[\"'].[\"']|expression|identifier|declaration|statement|primary-expression)"
    r"|\"\w+\" has already been declared in the current scope|expression must have a constant value"
    r"|expression must be a modifiable lvalue|too (?:few|many) arguments (?:in function call|to function)"
    r"|redeclaration of|declaration of '.*' shadows a parameter|a __global__ function call must be configured"
)


def is_the_scripts_own(error: CompileError, fits: Mapping[str, Fit]) -> bool:
    if error.in_header:
        return False
    if error.unit is None or error.line is None:
        return bool(_OF_A_TOOL.match(error.message))
    if error.unit not in fits:
        return False
    source = fits[error.unit]
    survey = source.survey
    if _WHATEVER_THE_HEADERS.match(error.message):
        return True
    if found := _MACRO_ARGUMENTS.match(error.message):
        return found[1] == "assert" or bool(re.search(rf"#\s*define\s+{found[1]}\(", source.text))
    if found := _UNDECLARED.match(error.message):
        return not _stock_may_declare(found[1] or found[2], source)
    if found := _NO_MEMBER.match(error.message):
        return not survey.mentions(found[1], source.stage)
    if _IN_PLAIN_CODE.match(error.message):
        # The statement may have begun on an earlier line.
        nearby = "\n".join(source.text.split("\n")[max(0, error.line - 3) : error.line])
        return not re.search(r"::|\.\s*\w+\s*[(<]|\b[A-Z0-9]+_\w+\s*\(", nearby) and not any(
            word in survey.global_names or word in survey.macros for word in WORD.findall(nearby)
        )
    return False


def _stock_may_declare(name: str, source: Fit) -> bool:
    survey = source.survey
    known = [names[name] for names in (survey.macros, survey.global_names, survey.std_names) if name in names]
    # Flags such as -mavx2 and -fopenmp make torch include headers that the survey did not see.
    if name.startswith(("_", "omp_")) or any(found.stage <= source.stage for found in known):
        return True
    # A function can be found through its arguments, and a type can be declared in a form that the survey misses.
    is_function_or_type = re.search(rf"\b{name}\s*(?:\(|<[\w\s:,]*>|\s[*&]*[A-Za-z_]|[*&]\s)", source.text)
    return bool(is_function_or_type) and (
        name in survey.library_names or (len(name) > 3 and survey.mentions(name, source.stage))
    )
