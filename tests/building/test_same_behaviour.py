"""One module built by both paths, and called alike."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.building.faults import HOST_FAULTS
from tests.building.helpers import load, script_of
from worker.build.diagnostics import read_errors

SOURCE = Path(__file__).with_name("host_cases.cpp").read_text()


@pytest.fixture(scope="module")
def modules(builder, stock_builder, tmp_path_factory):
    # The stock build doubles as the test of the precompiled header.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("worker.build.stock.BUILDS_BEFORE_PRECOMPILING", 0)
        bundles = [each.build(script_of(SOURCE, functions=None), "9.0") for each in (builder, stock_builder)]
    assert "was precompiled" in bundles[1].builds[0].reason and "invalid-pch" not in bundles[1].log
    assert [bundle.builds[0].path for bundle in bundles] == ["fast", "stock"], bundles[0].builds[0].reason
    return [load(bundle, tmp_path_factory.mktemp("bundle")) for bundle in bundles]


def test_stock_refuses_what_the_fast_path_reports(modules, stock_builder):
    """With the header that `modules` precompiled. Each fault must draw an error on its own line."""
    # A missing header would stop the compiler before it met the others.
    faults = [fault for name, (fault, _) in HOST_FAULTS.items() if name != "no header"]
    bundle = stock_builder.build(script_of("\n".join(faults), functions=None), "9.0")
    assert bundle.builds[0].path == "stock"
    assert {error.line for error in read_errors(bundle.log, most=100)} >= set(range(2, 2 + len(faults)))


def plain(value):
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.stride(), value.requires_grad, value._is_view(), value.tolist()
    if isinstance(value, list | tuple):
        return type(value), [plain(each) for each in value]
    return type(value), repr(value)


def outcome(function, *args, **kwargs):
    try:
        return plain(function(*args, **kwargs))
    except Exception as error:
        # How the accepted arguments are listed, and where a file was compiled, may differ.
        return type(error), re.sub(
            r'(?s)(?<=incompatible function arguments).*|at "/?[^"]+":\d+', "", str(error)
        )


def matrix(rows=2, columns=4):
    return torch.arange(1.0, 1 + rows * columns).reshape(rows, columns)


class Indexable:
    def __index__(self):
        return 3


VALUES = [
    *(
        0,
        -1,
        2**31,
        2**32,
        2**63,
        2**64,
        True,
        2.0,
        3.14,
        1e300,
        float("nan"),
        None,
        "1",
        [1],
        1j,
        Indexable(),
    ),
    *(np.int64(4), np.float32(2.5), np.float64(2.5), np.bool_(True), np.ones(2)),
    *(torch.tensor(2), torch.tensor(2.5), matrix(), torch.nn.Parameter(matrix())),
]


@pytest.mark.parametrize(
    "name", ["int", "long", "unsigned", "size", "float", "double", "bool", "tensor", "int_plainly"]
)
@pytest.mark.filterwarnings("ignore")
def test_arguments_convert_alike(modules, name):
    fast, stock = (
        [outcome(getattr(module, f"take_{name}"), value) for value in VALUES] for module in modules
    )
    assert fast == stock
    assert len({kind is TypeError for kind, *_ in fast}) == 2


@pytest.mark.parametrize(("args", "kwargs"), [((), {}), ((1, 2), {}), ((), {"x": 1}), ((), {"arg0": 1})])
def test_wrong_calls_are_type_errors(modules, args, kwargs):
    fast, stock = (outcome(module.take_int, *args, **kwargs) for module in modules)
    assert fast == stock == (TypeError, "take_int(): incompatible function arguments")


@pytest.mark.parametrize("name", ["describe", "factories", "views", "several", "elements"])
@pytest.mark.parametrize("make", [matrix, lambda: matrix(4, 3).T[1:]], ids=["contiguous", "strided"])
def test_results_are_equal(modules, name, make):
    fast, stock = (plain(getattr(module, name)(make())) for module in modules)
    assert fast == stock


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_arithmetic_is_equal(modules, dtype):
    a, b = matrix().to(dtype), matrix(4, 3).to(dtype)
    fast, stock = (module.arithmetic(a, b) for module in modules)
    assert plain(fast) == plain(stock)
    assert torch.equal(fast[0], a @ b)


def test_tensors_keep_their_identity_and_are_not_leaked(modules):
    for module in modules:
        tensor = matrix()
        module.change(tensor, 2)
        counts = sys.getrefcount(tensor), tensor._use_count()
        assert module.take_tensor(tensor) is tensor
        module.views(tensor)
        outcome(module.fail_with, tensor, 14)
        assert (sys.getrefcount(tensor), tensor._use_count()) == counts
        assert torch.equal(tensor, 2 * matrix())
        assert module.nothing() is None


def test_dispatch_is_equal(modules):
    dtypes = [
        torch.float16,
        torch.bfloat16,
        torch.float32,
        torch.float64,
        torch.uint8,
        torch.int64,
        torch.bool,
    ]
    fast, stock = (
        [outcome(module.dispatch, matrix().to(dtype), which) for dtype in dtypes for which in range(5)]
        for module in modules
    )
    assert fast == stock
    assert (float, "3.0") in fast


@pytest.mark.parametrize("name", ["fail_with", "fail_plainly"])
@pytest.mark.parametrize("which", range(21))
def test_exceptions_are_equal(modules, name, which):
    fast, stock = (outcome(getattr(module, name), matrix(), which) for module in modules)
    assert fast == stock
    assert issubclass(fast[0], Exception)


def test_operators_reach_the_dispatcher_and_calls_reach_the_profiler(modules):
    def observed(module):
        operators, calls = [], []

        class Watch(torch.utils._python_dispatch.TorchDispatchMode):
            def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
                operators.append(operator.name().partition(".")[0])
                return operator(*args, **kwargs or {})

        a, b = matrix(), matrix(4, 3)
        with Watch():
            sys.setprofile(lambda frame, event, called: event == "c_call" and calls.append(called))
            try:
                module.arithmetic(a, b)
            finally:
                sys.setprofile(None)
        assert module.arithmetic in calls
        return operators

    fast, stock = map(observed, modules)
    assert fast == stock
    assert "aten::mm" in fast
