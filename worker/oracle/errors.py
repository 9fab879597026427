"""What the oracle raises."""


class BadReference(Exception):
    """The reference runs, but cannot be judged against. The message is a sentence that says why."""
