"""One module built by both paths, and called alike."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.building.faults import HOST_FAULTS
from tests.building.helpers import load, script_of

SOURCE = Path(__file__).with_name("host_cases.cpp").read_text()
# These compile only if torch's headers leave each name free, as the fast path takes it when it reports them.
UNDECLARED = "".join(
    f"namespace {name[1]} {{}}\n"
    for _, words in HOST_FAULTS.values()
    if (name := re.match(r"'(\w+)' (?:was not declared|does not name)", words))
)


@pytest.fixture(scope="module")
def modules(builder, stock_builder, tmp_path_factory):
    script = script_of(UNDECLARED + SOURCE, functions=None)
    bundles = [each.build(script, "9.0") for each in (builder, stock_builder)]
    assert [bundle.builds[0].path for bundle in bundles] == ["fast", "stock"], bundles[0].builds[0].reason
    return [load(bundle, tmp_path_factory.mktemp("bundle")) for bundle in bundles]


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
    *(
        (),
        (1, 2),
        [2**31],
        [1.5],
        [True],
        [1, None],
        [[1]],
        range(2),
        {1},
        {1: 2},
        b"1",
        "a\0é",
        torch.Size([2]),
    ),
    *([matrix(), matrix(1)], (torch.tensor(2),), np.arange(2), torch.arange(2)),
]


@pytest.mark.parametrize("name", [*re.findall(r"BIND\(take_(\w+)", SOURCE), "int_plainly"])
@pytest.mark.filterwarnings("ignore")
def test_arguments_convert_alike(modules, name):
    fast, stock = (
        [outcome(getattr(module, f"take_{name}"), value) for value in VALUES] for module in modules
    )
    assert fast == stock
    assert len({kind is TypeError for kind, *_ in fast}) == 2


def test_keywords_and_defaults_bind_alike(modules):
    x = matrix()
    calls = [
        *(((x,), named) for named in ({}, {"negate": True}, {"scale": 2, "n": 1}, {"x": x}, {"m": 1})),
        *((given, {"n": 2}) for given in ((), (x,), (x, 2))),
        ((), {"x": x}),
        ((x, 1, 1.0, True, 0), {}),
    ]
    fast, stock = ([outcome(module.named, *args, **named) for args, named in calls] for module in modules)
    assert fast == stock
    assert [kind for kind, _ in fast].count(float) == 5


@pytest.mark.parametrize(("args", "kwargs"), [((), {}), ((1, 2), {}), ((), {"x": 1}), ((), {"arg0": 1})])
def test_wrong_calls_are_type_errors(modules, args, kwargs):
    fast, stock = (outcome(module.take_int, *args, **kwargs) for module in modules)
    assert fast == stock == (TypeError, "take_int(): incompatible function arguments")


@pytest.mark.parametrize("name", ["describe", "factories", "views", "operators", "several", "elements"])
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


def test_arguments_choose_the_same_overloads(modules):
    cases = [
        (argument, rival, kind)
        for argument in re.findall(r"CHOOSE\((?!\.)(.*?)\)(?= CHOOSE|\n)", SOURCE)
        for rival in ("alone", "beside IntArrayRef")
        for kind in re.search(r"Choices<(bool[^;]*)>;", SOURCE)[1].replace("\n   ", "").split(", ")
    ]
    fast, stock = (dict(zip(cases, module.choices(), strict=True)) for module in modules)
    assert {case: (fast[case], stock[case]) for case in cases if fast[case] != stock[case]} == {}
    assert set(fast.values()) == {0, 1, 2}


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
@pytest.mark.parametrize("which", range(30))
def test_exceptions_are_equal(modules, name, which):
    fast, stock = (outcome(getattr(module, name), matrix(), which) for module in modules)
    assert fast == stock
    assert issubclass(fast[0], Exception)


@pytest.mark.parametrize("name", ["arithmetic", "operators", "views"])
def test_operators_reach_the_dispatcher_and_calls_reach_the_profiler(modules, name):
    def observed(function):
        operators, calls = [], []

        class Watch(torch.utils._python_dispatch.TorchDispatchMode):
            # Otherwise torch imports its compiler, which takes seconds.
            _should_skip_dynamo = classmethod(lambda cls: False)

            def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
                operators.append(
                    (operator.name(), [repr(each) for each in args if not torch.is_tensor(each)])
                )
                return operator(*args, **kwargs or {})

        arguments = (matrix(), matrix(4, 3)) if name == "arithmetic" else (matrix(),)
        with Watch():
            sys.setprofile(lambda frame, event, called: event == "c_call" and calls.append(called))
            try:
                function(*arguments)
            finally:
                sys.setprofile(None)
        assert function in calls
        return operators

    fast, stock = (observed(getattr(module, name)) for module in modules)
    assert fast == stock
    assert len(fast) > 30
