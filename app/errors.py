"""The mistakes that a command reports to its user."""


class UsageError(ValueError):
    """The command cannot do what was asked. The message says why, and what to change."""


def not_added(key: str) -> str:
    return (
        f"There is no problem {key.removeprefix('level1/')}. Problems 1 to 18 are built in. "
        "Add others with `kerneljudge problems add PATH`, or give the reference itself."
    )


def describe(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).rstrip(".")
