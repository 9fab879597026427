"""What every process raises for a reference that cannot be judged against."""


class BadReference(Exception):
    """Whatever the submission. The message is a sentence that says why."""
