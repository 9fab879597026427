"""What the release wrote. record.sh makes it."""

import json
from pathlib import Path

DATA = Path(__file__).with_name("data")
COMMIT = Path(__file__).with_name("commit.txt").read_text().strip()


def recorded(name):
    return json.loads((DATA / f"{name}.json").read_text())


def trimmed(today, released):
    """Today's JSON without the fields that were added since, to compare with the release's."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {name: trimmed(today[name], value) for name, value in released.items() if name in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(trimmed, today, released))
    return today
