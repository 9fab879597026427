"""What each release wrote, in a folder named by its commit. record.sh makes one."""

import json
from pathlib import Path

RELEASES = sorted(Path(__file__).with_name("data").iterdir())


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def trimmed(today, released):
    """Today's JSON without the fields that were added since, to compare with the release's."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {name: trimmed(today[name], value) for name, value in released.items() if name in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(trimmed, today, released))
    return today
