import pytest

from kerneljudge import Result, Verdict
from kerneljudge.feedback import feedback_for
from kerneljudge.result import Diagnostic
from tests.batch.helpers import result


@pytest.mark.parametrize("verdict", Verdict)
def test_feedback_is_short_whatever_the_result(verdict):
    errors = [Diagnostic(line=line, message="e" * 9000) for line in (None, 1, 99, *range(50))]
    text = feedback_for(result(2, verdict, message="m" * 9000, script="s" * 9000, diagnostics=errors))
    assert 0 < len(text) < 2500


def test_an_error_is_shown_once_with_its_line():
    errors = [Diagnostic(line=2, message="expected a ;"), Diagnostic(line=3, message="no such name")]
    failed = result(
        2, "compile_error", message="Line 2: expected a ;", script="a\n  b\nc", diagnostics=errors
    )
    assert feedback_for(failed).split("\n") == [
        "Your code did not compile.",
        "Line 2: expected a ;",
        "  line 2: b",
        "no such name",
        "  line 3: c",
    ]


def test_our_failure_is_not_blamed_on_the_model():
    text = feedback_for(result(2, "internal_error", message="The disk is full."))
    assert "nothing about your code" in text and "disk" not in text


def test_a_script_with_nothing_to_build_is_not_said_to_have_compiled():
    result = Result(verdict="compiled", message="", problem=2, size="small")
    assert result.feedback.startswith("Your code was not run")
