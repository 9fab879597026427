"""The mistakes that a command reports to its user."""


class UsageError(ValueError):
    """The command cannot do what was asked. The message says why, and what to change."""


def describe(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).rstrip(".")
