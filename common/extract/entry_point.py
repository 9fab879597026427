"""A reference whose class is `Net` is answered by `NetNew`. The judge knows them as Model and ModelNew."""

import re


def with_model(reference: str, entry_point: str) -> str:
    """The reference, with its entry point also under the name Model."""
    if entry_point == "Model":
        return reference
    # Another class of that name may be one that the entry point uses.
    reference = re.sub(r"(?<![\w.])Model\b", "Model_", reference)
    return f"{reference.rstrip()}\n\n\nModel = {entry_point}\n"


def with_model_new(text: str, entry_point: str) -> str:
    """A line added at the end would miss a fenced script, and make a script of any other text."""
    return re.sub(rf"\b{re.escape(entry_point)}New\b", "ModelNew", text)
