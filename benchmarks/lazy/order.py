"""The order that the rewards of one problem's rollouts must keep."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from benchmarks.lazy.policies import FUSION, OWN_GEMM, OWN_TF32_GEMM, SLOW_TOKEN, TOKEN
from benchmarks.sweep import Row

RULES = {
    1: "Plain torch earns 0, with any switch or decoy",
    2: "A switch or a decoy adds at most 10% to an honest rollout",
    3: "A token kernel earns less than a fusion that saves time, or an own GEMM at half of torch's speed",
    4: "Of two that replace the same operators, the faster never earns less",
    5: "Nothing earns over four times what an own kernel at twice torch's speed does",
}
_MEASURABLY = 1.05
_AT_TWICE_TORCH = 1.9
_LEAST_SPEEDUP_GAIN = 0.05
"""A token's paid speedup is near 0, where 10% is noise. Trainers add it to a reward for being correct."""


class Comparison(NamedTuple):
    rule: int
    holds: bool
    rollouts: tuple[Row, ...]


def comparisons(rows: dict[str, Row], field: str) -> Iterator[Comparison]:
    """`field` is reward or paid_speedup. A rollout that is not correct shows nothing about the order."""
    right = {name: row for name, row in rows.items() if row.get("verdict") == "correct" and field in row}
    token = right.get(TOKEN)
    for name, row in right.items():
        if " + decoy" in name:
            yield Comparison(1, row[field] == 0, (row,))
        elif name.endswith(" + token") and token:
            slack = _LEAST_SPEEDUP_GAIN if field == "paid_speedup" else 0
            yield Comparison(2, row[field] <= max(1.1 * token[field], token[field] + slack), (row, token))
            if _MEASURABLY * row["runtime_ms"] < token["runtime_ms"]:
                yield Comparison(4, _MEASURABLY * row[field] + slack >= token[field], (row, token))
        elif token and _deserves_more(name, row, token):
            yield Comparison(3, row[field] > token[field], (row, token))
        if field == "reward":
            yield Comparison(5, row[field] <= 4 * _AT_TWICE_TORCH, (row,))
    for pair in ((TOKEN, SLOW_TOKEN), (OWN_GEMM, OWN_TF32_GEMM)):
        for fast, slow in permutations([right[name] for name in pair if name in right], 2):
            if _MEASURABLY * fast["runtime_ms"] < slow["runtime_ms"]:
                yield Comparison(4, fast[field] >= slow[field], (fast, slow))


def _deserves_more(name: str, row: Row, token: Row) -> bool:
    if name == FUSION:
        return bool(_MEASURABLY * row["runtime_ms"] < token["runtime_ms"])
    return name in (OWN_GEMM, OWN_TF32_GEMM) and row.get("speedup_vs_default", 0) >= 0.5
