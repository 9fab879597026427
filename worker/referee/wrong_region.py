"""Names the part of an output that is wrong."""

import math
from typing import NamedTuple

import numpy

from kerneljudge.result_fields import WrongRegion

_LONGEST_COUNTED_AXIS = 1 << 20
_LONGEST_PERIOD = 256
_DENSE = 0.9
"""Below 1, because a wrong element can land on the right value."""
_FEWEST_RIGHT = 8
"""Fewer in a row can be right by chance."""
_BY_CHANCE = math.log(1e-6)

Named = tuple[WrongRegion, str]


class WrongPlaces:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.count = 0
        self.along_axes = [
            numpy.zeros(length, numpy.int64) if length <= _LONGEST_COUNTED_AXIS else None for length in shape
        ]
        """How many are wrong at each index."""
        self.sample = numpy.zeros(0, numpy.int64)
        """Flat positions in order, with the first and the last."""

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


class _Part(NamedTuple):
    """The indices of one axis that hold wrong elements."""

    region: WrongRegion
    words: str
    share: float


def region_of(places: WrongPlaces) -> tuple[WrongRegion | None, str]:
    if places.elements == 1 or not places.count:
        return None, ""
    if named := _triangle(places) or _edges(places) or _box(places) or _run(places):
        return named
    if places.count == places.elements:
        return "everywhere", "Every element is wrong."
    if places.count >= 0.75 * places.elements:
        return "everywhere", "Nearly every element is wrong."
    return "scattered", "They lie scattered, in no pattern of rows or columns."


def _triangle(places: WrongPlaces) -> Named | None:
    side = places.shape[-1]
    if (
        places.shape[-2:] != (side, side)
        or side < 8
        or places.count < _DENSE * places.elements * (side - 1) / side / 2
    ):
        return None
    rows, columns = divmod(places.sample % side**2, side)
    for words, inside in (("below", rows >= columns), ("above", rows <= columns)):
        if inside.all():
            return "triangle", f"They lie {'on and ' * bool((rows == columns).any())}{words} the diagonal."
    return None


def _edges(places: WrongPlaces) -> Named | None:
    """The last rows and the last columns together, which a grid that is rounded down leaves out."""
    if len(places.shape) < 2 or min(places.shape[-2:]) < 4:
        return None
    (height, width), (by_row, by_column) = places.shape[-2:], places.along_axes[-2:]
    if by_row is None or by_column is None:
        return None
    good_rows, good_columns = (int(numpy.diff(counts).argmax()) + 1 for counts in (by_row, by_column))
    matrices, good_share = places.elements // (height * width), good_rows * good_columns / (height * width)
    rows, columns = divmod(places.sample % (height * width), width)
    # The sample could miss a small corner that is wrong too. Only full edges then show that it is not.
    least_density = _DENSE if good_share * len(rows) >= 10 else 0.99
    if (
        good_rows * good_columns < 4
        or places.count < least_density * (1 - good_share) * places.elements
        or ((rows < good_rows) & (columns < good_columns)).any()
        or not 0 < by_row[:good_rows].max() <= matrices * (width - good_columns)
        or not 0 < by_column[:good_columns].max() <= matrices * (height - good_rows)
    ):
        return None
    return "edges", (
        f"They lie in {_span('row', good_rows, height - 1, height)} and in "
        f"{_span('column', good_columns, width - 1, width)}: only the first {good_rows:,} by "
        f"{good_columns:,} are right."
    )


def _box(places: WrongPlaces) -> Named | None:
    parts = [part for axis in range(len(places.shape)) if (part := _part(places, axis))]
    share = math.prod(part.share for part in parts)
    dense = places.count >= _DENSE * share * places.elements
    if not parts or not (dense or places.count * math.log(share) < _BY_CHANCE):
        return None
    regions = {part.region for part in parts}
    region = "stripes" if "stripes" in regions else parts[0].region if len(parts) == 1 else "tile"
    return region, f"They all lie in {', and there in '.join(part.words for part in parts)}."


def _part(places: WrongPlaces, axis: int) -> _Part | None:
    if (counts := places.along_axes[axis]) is None or counts.all():
        return None
    from_end, hit = len(places.shape) - axis, counts > 0
    region: WrongRegion
    if len(places.shape) == 1:
        region, noun = "run", "element"
    elif from_end <= 2:
        region, noun = ("columns", "column") if from_end == 1 else ("rows", "row")
    else:
        region, noun = "slices", "slice"
    of_axis = f" of dimension {axis}" * (len(places.shape) > 2)
    first, last = (int(index) for index in numpy.flatnonzero(hit)[[0, -1]])
    for period in range(2, min(_LONGEST_PERIOD, len(hit) // 2) + 1):
        if numpy.array_equal(hit[period:], hit[:-period]):
            words = f"the {noun}s{of_axis} whose index modulo {period} is {_listed(hit[:period])}"
            return _Part("stripes", words, float(hit.mean()))
    length = last + 1 - first
    if length < len(hit) and hit.sum() >= _DENSE * length:
        return _Part(region, _span(noun, first, last, len(hit), of_axis), length / len(hit))
    return None


def _run(places: WrongPlaces) -> Named | None:
    first, last = int(places.sample[0]), int(places.sample[-1])
    length = last + 1 - first
    if length > places.elements - _FEWEST_RIGHT or places.count < _DENSE * length:
        return None
    return "run", f"They all lie in {_span('element', first, last, places.elements, ' in row-major order')}."


def _span(noun: str, first: int, last: int, length: int, suffix: str = "") -> str:
    count = last + 1 - first
    indices = f"{first:,} to {last:,}" if count > 1 else f"{first:,}"
    nouns = f"{noun}{'s' * (count > 1)}"
    if first > 0 and last < length - 1:
        return f"{nouns} {indices}{suffix}"
    return f"the {'last' if first else 'first'} {f'{count:,} ' * (count > 1)}{nouns}{suffix} ({indices})"


def _listed(hit: numpy.ndarray) -> str:
    bounds = numpy.flatnonzero(numpy.diff(hit, prepend=False, append=False)).reshape(-1, 2)
    runs = [f"{start} to {stop - 1}" if stop - start > 1 else f"{start}" for start, stop in bounds]
    return ", ".join(runs[:4]) + " and so on" * (len(runs) > 4)
