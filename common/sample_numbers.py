"""Numbers the samples of each problem."""

from collections import Counter
from collections.abc import Hashable


class SampleNumbers:
    """Keeps a given number if it is free. Otherwise gives the problem's lowest free one."""

    def __init__(self) -> None:
        self._taken: set[tuple[Hashable, int]] = set()
        self._lowest = Counter[Hashable]()
        self.changed = 0

    def take(self, problem: Hashable, wanted: int | None) -> int:
        if wanted is None or (problem, wanted) in self._taken:
            self.changed += wanted is not None
            while (problem, self._lowest[problem]) in self._taken:
                self._lowest[problem] += 1
            wanted = self._lowest[problem]
        self._taken.add((problem, wanted))
        return wanted
