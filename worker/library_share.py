"""Which of a reference's operators a script still leaves to a library, and what they cost by default.

Sizes and counts decide, and no dtype, switch or layout changes those. So what such a change saves is never
taken for the work of the script's own kernels.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence

from worker.ipc.description import ANY_SIZE, OperatorUse

_SMALLER = 4
"""An operator on less than a quarter of another's elements cannot be doing its work."""


def replaced_operators(theirs: Sequence[OperatorUse], left: Sequence[OperatorUse]) -> Counter[OperatorUse]:
    """Each call that was `left` to a library stands for one of `theirs`. These are the others."""
    remaining = Counter({use: use.count for use in sorted(theirs, key=lambda each: -each.ms)})
    unmatched = Counter({use: use.count for use in sorted(left, key=lambda each: -each.size)})
    for fits in (_is_the_same, _has_the_same_name, _could_do_the_work):
        for use in unmatched:
            _match(use, unmatched, remaining, fits)
    for use in +unmatched:
        if use.family == "product":
            _cover_products(use.size * unmatched.pop(use), remaining)
    _cover_by_slices(+unmatched, remaining)
    names = {use.name for use in theirs}
    fused = {use.fuses for use in left if use.fuses and use.name not in names}
    for use in remaining:
        if ANY_SIZE in fused or (use.family != "product" and use.size in fused):
            remaining[use] = 0
    return +remaining


def _match(
    use: OperatorUse,
    unmatched: Counter[OperatorUse],
    remaining: Counter[OperatorUse],
    fits: Callable[[OperatorUse, OperatorUse], bool],
) -> None:
    """The slowest first, so that a cheap operator cannot be passed off for a dear one."""
    for theirs in remaining if unmatched[use] else ():
        if theirs.family == use.family and remaining[theirs] and fits(use, theirs):
            taken = min(unmatched[use], remaining[theirs])
            unmatched[use] -= taken
            remaining[theirs] -= taken


def _is_the_same(use: OperatorUse, theirs: OperatorUse) -> bool:
    """A product is the same whether it is called mm, addmm or a convolution."""
    return use.size == theirs.size and (use.family == "product" or use.name == theirs.name)


def _has_the_same_name(use: OperatorUse, theirs: OperatorUse) -> bool:
    return use.name == theirs.name and _could_do_the_work(use, theirs)


def _could_do_the_work(use: OperatorUse, theirs: OperatorUse) -> bool:
    return use.family != "product" and theirs.size <= _SMALLER * use.size


def _cover_by_slices(unmatched: Counter[OperatorUse], remaining: Counter[OperatorUse]) -> None:
    """Calls that are each too small may add up, as when a batch is cut into slices."""
    elements = Counter[tuple[str, str]]()
    for use, count in unmatched.items():
        elements[use.family, use.name] += count * use.size
    for by_name in (True, False):
        for (family, name), theirs in itertools.product(elements, remaining):
            if theirs.family == family and (theirs.name == name or not by_name):
                while remaining[theirs] and theirs.size <= _SMALLER * elements[family, name]:
                    remaining[theirs] -= 1
                    elements[family, name] -= theirs.size


def _cover_products(size: int, remaining: Counter[OperatorUse]) -> None:
    """One of another size was rearranged in torch: the next larger one, or as many as it amounts to."""
    while size > 0 and (products := [use for use in +remaining if use.family == "product"]):
        larger = [use for use in products if use.size >= size]
        theirs = min(larger, key=lambda use: use.size) if larger else max(products, key=lambda use: use.size)
        taken = min(remaining[theirs], max(1, size // max(1, theirs.size)))
        remaining[theirs] -= taken
        size -= taken * theirs.size
