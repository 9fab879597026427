"""Decides a top-k's near ties the other way, as a kernel that rounds differently may.

A token that goes to another expert has an altogether different output, which no multiple of a rounding error
covers. So torch's scores are first noted, and their distance from the truth's says which ties are near.
"""

from collections.abc import Iterable
from typing import Any

import torch

from worker.model.operators import AtenMode

_REACH = 4
"""A gap is a near tie up to this many times torch's largest error among the row's leading scores."""
_LEAST_ERROR = 2**-22
"""Of a score's size, since torch may be exact by chance."""


class NotedScores(AtenMode):
    def __init__(self) -> None:
        super().__init__()
        self.scores: list[torch.Tensor] = []

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        if chooses(name, args):
            self.scores.append(args[0].clone())
        return func(*args, **kwargs)


class OtherChoices(AtenMode):
    """For a run of the truth."""

    def __init__(self, rounded_scores: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self._rounded = iter(rounded_scores)

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        rounded = next(self._rounded, None) if chooses(name, args) else None
        if rounded is None or rounded.shape != args[0].shape:
            return func(*args, **kwargs)
        scores = args[0]
        dim, largest = (*args[2:], *(-1, True)[len(args) - 2 :])[:2]
        sign = 1 if largest else -1
        exact, rounded = (sign * each.double().movedim(dim, -1) for each in (scores, rounded))
        ranks = _ranks(exact, rounded, func(*args, **kwargs)[1].movedim(dim, -1))
        # torch itself chooses among the ranks, so that an unsorted answer keeps its usual order.
        chosen = func(-sign * ranks.movedim(-1, dim), *args[1:], **kwargs)[1]
        return scores.gather(dim, chosen), chosen


def chooses(name: str, args: Any) -> bool:
    return name == "topk" and args[0].is_floating_point() and args[0].dim() > 0 and args[0].numel() > 0


def _sorted(scores: torch.Tensor, chosen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Exact ties keep the order in which the truth chose them, so that their reverse is another choice."""
    k = chosen.shape[-1]
    turns = torch.arange(k, device=scores.device).expand_as(chosen)
    by_turn = torch.full_like(scores, k, dtype=turns.dtype).scatter_(-1, chosen, turns).argsort(stable=True)
    values, order = scores.gather(-1, by_turn).sort(descending=True, stable=True)
    return values, by_turn.gather(-1, order)


def _ranks(scores: torch.Tensor, rounded: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    """Along the last axis, the largest first, with each run of near ties reversed."""
    (values, order), k = _sorted(scores, chosen), chosen.shape[-1]
    leading = values[..., : k + 1]
    errors = (leading - rounded.gather(-1, order[..., : k + 1])).abs()
    # A larger error is no rounding. It comes from an earlier choice, such as a group's mask.
    error = errors.where(errors < leading.abs() / 2, 0).amax(-1, keepdim=True)
    near = values[..., :-1] - values[..., 1:] <= _REACH * (error + _LEAST_ERROR * values[..., :-1].abs())
    runs = torch.nn.functional.pad((~near).cumsum(-1), (1, 0))
    places = torch.arange(width := scores.shape[-1], device=scores.device)
    return torch.empty_like(scores).scatter_(-1, order, (runs * width - places).double())
