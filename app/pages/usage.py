"""Where the workers' time went, as totals and charts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from typing import Self

from sqlalchemy.orm import Session

from app.report.plot import Axis, Plot
from store.usage import Usage, usage

HOURS, DAYS, KEYS_SHOWN = 24, 30, 20
UNITS = (("hours", 3600), ("minutes", 60), ("seconds", 1))

Series = Mapping[str, Sequence[float]]
"""By style, one value for each bar."""


@dataclass(frozen=True)
class UsageCharts:
    hours: list[Usage]
    throughput: Plot
    waiting: Plot
    by_day: Plot
    on_gpu: bool
    """Without GPU time, the days are drawn by their gradings."""
    by_verdict: list[Usage]
    by_key: list[Usage]

    @classmethod
    def read(cls, session: Session, now: datetime) -> Self | None:
        """None if nothing was graded in the last DAYS."""
        this_hour = now.replace(minute=0, second=0, microsecond=0)
        hours = [this_hour - timedelta(hours=back) for back in reversed(range(HOURS))]
        days = [this_hour.replace(hour=0) - timedelta(days=back) for back in reversed(range(DAYS))]
        by_verdict, by_key = (
            sorted(usage(session, by, since=days[0]), key=lambda row: (-row.gpu_seconds, -row.gradings))
            for by in ("verdict", "key")
        )
        if not by_verdict:
            return None
        hourly = usage(session, "hour", since=hours[0])
        gradings = Counter({row.hour: row.gradings for row in hourly})
        waits = {row.hour: row.mean_wait or 0 for row in hourly}
        on_gpu = by_verdict[0].gpu_seconds > 0
        daily = {
            (row.day, row.verdict): row.gpu_seconds if on_gpu else row.gradings
            for row in usage(session, "day", "verdict", since=days[0])
        }
        stacks = {
            str(row.verdict): [daily.get((day.date(), row.verdict), 0) for day in days] for row in by_verdict
        }
        by_hour = _time_axis("hour (UTC)", hours, "%H:00", every=6)
        by_day = _time_axis("day (UTC)", days, "%b %d", every=7)
        return cls(
            hourly,
            _bars("gradings", by_hour, {"kernel": [gradings[hour] for hour in hours]}),
            _time_bars("mean wait", by_hour, {"kernel": [waits.get(hour, 0) for hour in hours]}),
            _time_bars("GPU time", by_day, stacks) if on_gpu else _bars("gradings", by_day, stacks),
            on_gpu,
            by_verdict,
            by_key[:KEYS_SHOWN],
        )


def _time_axis(title: str, times: Sequence[datetime], pattern: str, every: int) -> Axis:
    places = range(len(times) - 1, -1, -every)
    return Axis(title, -0.6, len(times) - 0.4, {at: times[at].strftime(pattern) for at in places})


def _tallest(series: Series) -> float:
    return max(map(sum, zip(*series.values(), strict=True)))


def _time_bars(title: str, x: Axis, seconds: Series) -> Plot:
    name, unit = next((each for each in UNITS if _tallest(seconds) >= 3 * each[1]), UNITS[-1])
    return _bars(f"{title} in {name}", x, {style: [s / unit for s in seconds[style]] for style in seconds})


def _bars(title: str, x: Axis, series: Series) -> Plot:
    """Stacked."""
    tallest = _tallest(series)
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if 4 * step >= tallest)
    y = Axis(title, 0, 4 * step, {n * step: f"{n * step:,}" for n in range(5)})
    plot = Plot(f"{title} by {x.title}, at most {tallest:,.4g}.", x, y)
    floors = defaultdict[int, float](float)
    for style, values in series.items():
        for at, value in enumerate(values):
            if value:
                plot.line([(at, floors[at]), (at, floors[at] + value)], f"column-bar {style}")
                floors[at] += value
    return plot
