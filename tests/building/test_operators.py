"""Which of torch's operators are declared for a source. test_same_behaviour.py compares what they do."""

import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from worker.build.fast import signatures
from worker.build.fast.operators import declare_operators


@pytest.fixture(scope="module")
def include(toolchain):
    return toolchain.torch_dir / "include"


def called(text):
    return set(re.findall(r'\(\{"(\w+)", "(\w*)"\}', text))


def test_a_usual_source_reads_no_further_header(include):
    code = "torch::empty({a, b}, x.options()); torch::zeros_like(x.t().view({-1}).to(at::kHalf)); max(a, b);"
    text = declare_operators(code, include, set())
    assert {name for name, _ in called(text)} == {"empty", "zeros_like", "t", "view", "to"}
    assert "#include" not in text


@pytest.mark.parametrize(
    ("code", "overloads"),
    [
        ("torch::max(f(a, b, c))", {""}),
        ("torch :: max({a, b}[1, 2]); at::max(a, b)", {"", "dim", "other"}),
        ("p->max( )", {""}),
        ("std::max(a, b); max(a, b); torch::nn::max(a)", set()),
    ],
)
def test_overloads_that_need_more_arguments_are_left_out(include, code, overloads):
    assert {overload for _, overload in called(declare_operators(code, include, set()))} == overloads


@pytest.mark.parametrize(
    "code", ["x.index(y)", "x.set_(y)", "torch::upsample_nearest2d(x, a, b)", "at::abs(x)"]
)
def test_a_name_gets_all_its_overloads_or_none(include, code):
    assert called(declare_operators(code, include, {"abs"})) == set()


def test_every_signature_agrees_with_the_dispatchers_schema(include):
    names = {path.stem.removesuffix("_ops") for path in include.glob("ATen/ops/[a-z]*_ops.h")}
    readers = (signatures.method, signatures.function, signatures.factory)
    found = [
        signature
        for name in names
        for suffix in ("", "_", "_out")
        for read in readers
        for signature in read(include, name + suffix).generated
    ]
    assert len(found) > 2500
    for signature in found:
        schema = torch._C._get_schema(f"aten::{signature.operator}", signature.overload)
        assert signature.arguments == tuple(each.name for each in schema.arguments)
        if signature.returns.endswith("Tensor &"):
            (written,) = [each for each in schema.arguments if each.name == signature.returned_argument]
            assert written.alias_info.before_set == schema.returns[0].alias_info.before_set


PARTS = (".", "->", "torch::", "at::", "sum", "cat", "var", "é" * 200, "x" * 300, "_out", *"(){}[], \n")


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_any_text_gives_only_includes_and_the_three_macros(include, code):
    lines = declare_operators(code, include, set()).splitlines()
    assert len([line for line in lines if not re.fullmatch(r"#include <\w+>", line)]) == 3
