"""A problem that has a name: a key and a source."""

from dataclasses import dataclass

from kerneljudge.problem_keys import problem_key
from problems.matmul import MATMULS, Matmul


@dataclass(frozen=True, slots=True)
class NamedProblem:
    key: str
    source: str = ""
    """Empty in a list that was asked for without sources."""
    sha256: str | None = None
    """What results know its reference by. None for a built-in problem."""
    file_name: str | None = None
    """Such as 76_Gemm_Add_ReLU.py."""
    title: str = ""
    matmul: Matmul | None = None
    """The oracle of a built-in problem."""
    on_server: bool = False
    """Then it is asked for by its key alone, and its results reach its board."""
    id: int = 0
    """Its row in the database that it was read from, and so its boards."""
    replaced: bool = False
    """The key has since been given another reference, or been removed."""

    @property
    def name(self) -> str:
        """The shortest way to ask for it."""
        return str(self.matmul.number) if self.matmul else self.key

    @property
    def suite(self) -> str:
        """The built-in problems are a suite of their own, with no name."""
        return "" if self.matmul else self.key.partition("/")[0]

    @property
    def reference(self) -> str | None:
        """What a request carries for it. The judge knows a built-in problem by its key."""
        return None if self.matmul else self.source

    @property
    def definition(self) -> Matmul | str:
        return self.matmul or self.source


BUILT_IN = {
    (key := problem_key(each.number)): NamedProblem(
        key, each.reference_script(), file_name=each.kernelbench_file, title=each.title, matmul=each
    )
    for each in MATMULS
}
