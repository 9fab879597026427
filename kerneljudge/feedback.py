"""A result in a few lines, written for the model that will try again."""

from kerneljudge.result_fields import ResultFields, Verdict

_MESSAGE_CHARACTERS = 900
_LINE_CHARACTERS = 200
_DIAGNOSTICS = 3

_OPENINGS = {
    Verdict.WRONG_ANSWER: "Your code ran, but its answer is wrong.",
    Verdict.COMPILE_ERROR: "Your code did not compile.",
    Verdict.RUNTIME_ERROR: "Your code failed while running.",
    Verdict.TIMEOUT: "Your code took too long.",
    Verdict.OUT_OF_MEMORY: "Your code used too much memory.",
    Verdict.INVALID: "Your answer could not be graded. Give one whole Python script that defines ModelNew.",
}


def feedback_for(result: ResultFields) -> str:
    if result.fault == "reference":
        return "The problem's reference does not work. This says nothing about your code."
    if result.verdict is Verdict.INTERNAL_ERROR:
        return "The judge failed before it reached a verdict. This says nothing about your code."
    if result.verdict is Verdict.COMPILED:
        opening = "Your code compiled. It was not run" if result.builds else "Your code was not run"
        return f"{opening}, so nothing is known about its answer or its speed."
    if result.verdict is Verdict.CORRECT:
        return "\n".join(_success(result))
    lines = [_OPENINGS[result.verdict], _clip(result.message, _MESSAGE_CHARACTERS), *quoted_errors(result)]
    return "\n".join(lines)


def quoted_errors(result: ResultFields) -> list[str]:
    """The first errors with the lines of the script that they point at, less what the message says."""
    script = (result.script or "").split("\n")
    lines = []
    for diagnostic in result.diagnostics[:_DIAGNOSTICS]:
        if diagnostic.message not in result.message:
            lines.append(_clip(diagnostic.message, _LINE_CHARACTERS))
        if diagnostic.line and 0 < diagnostic.line <= len(script):
            code = script[diagnostic.line - 1].strip()
            if code and f" {code}\n" not in f"{result.message}\n":
                lines.append(f"  line {diagnostic.line}: {_clip(code, _LINE_CHARACTERS)}")
    return lines


def _success(result: ResultFields) -> list[str]:
    lines = ["Your code is correct."]
    if result.runtime_ms and result.baseline_ms and result.speedup:
        arithmetic = result.precision or result.dtype
        lines.append(
            f"It takes {result.runtime_ms:.3g} ms in {arithmetic} on {result.hardware}, against "
            f"{result.baseline_ms:.3g} ms for torch: a speedup of {result.speedup:.3g}."
        )
    if not result.ranked:
        lines.append(f"It does not count: {result.unranked_reason}")
    kernels = [kernel for build in result.builds for kernel in build.kernels if kernel.spill_bytes]
    lines += [
        f"{_clip(kernel.name, _LINE_CHARACTERS)} uses {kernel.registers} registers "
        f"and spills {kernel.spill_bytes} bytes."
        for kernel in kernels[:_DIAGNOSTICS]
    ]
    return lines


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
