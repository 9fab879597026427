"""Answers from a later server."""

import json
import pickle

import pytest
from pydantic import RootModel, ValidationError

from kerneljudge import Result
from kerneljudge.client.parsing import parse
from tests.batch.helpers import result

MISMATCH = {
    "trial": "sparse",
    "index": [1],
    "expected": 1,
    "got": 2,
    "wrong_share": 1,
    "heatmap": [],
    "new": 1,
}
BUILD = {"name": "a", "path": "remote", "reason": "", "cached": False, "seconds": 1}


def answer(**fields):
    return json.loads(result(2, "wrong_answer").model_dump_json()) | fields


def test_unknown_fields_are_dropped_and_unknown_values_kept():
    later = answer(device="tpu", dtype="fp8", mismatch=MISMATCH, builds=[BUILD], energy={"joules": 1})
    known, got = parse(RootModel[list[Result]], json.dumps([answer(), later]).encode()).root
    assert known == result(2, "wrong_answer")
    assert (got.device, got.dtype, got.mismatch.trial, got.builds[0].path) == (
        "tpu",
        "fp8",
        "sparse",
        "remote",
    )
    assert got.reward == 0 and got.feedback and pickle.loads(pickle.dumps(got)) == got
    assert json.loads(got.model_dump_json())["mismatch"]["trial"] == "sparse"
    assert parse(Result, json.dumps(answer(verdict="plagiarised")).encode()).verdict == "plagiarised"


@pytest.mark.parametrize(
    "wrong", [{"verdict": 3}, {"runtime_ms": "fast"}, {"device": "tpu", "message": None}]
)
def test_a_value_of_another_type_is_still_refused(wrong):
    with pytest.raises(ValidationError):
        parse(Result, json.dumps(answer(**wrong)).encode())
