"""One workload of a reference. Its oracle is asked only for what no earlier run has left on the shelf."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from problems.signature import Scalar
from worker.compare.blocks import Block
from worker.ipc.description import Description, Limit
from worker.ipc.errors import BadReference
from worker.ipc.oracle_messages import OracleAnswer, OracleRequest
from worker.ipc.transfers import OracleMemory
from worker.referee.oracles import Answer
from worker.referee.oracles.oracle_line import OracleLine
from worker.referee.oracles.shelf import KeptWindow, Shelf


class ReferenceOracle:
    stable_error, most_windows = 0.005, 8

    def __init__(self, line: OracleLine, shelf: Shelf, workload: int, description: Description) -> None:
        self.description = description
        self._line = line
        self._shelf = shelf
        self._workload = workload
        self._memory = OracleMemory(line.arena, description)
        self.inputs = line.arena.bytes(0, description.layout.input_bytes)
        self.scalars: list[list[Scalar]] = []
        self.seed = 0
        self._window = KeptWindow()
        self._to_recall: OracleRequest | None = None

    def generate(self, trial: int, calls: int) -> None:
        inputs = self.inputs[: calls * self.description.layout.slot_bytes]
        window = self._window = self._shelf.next_window((self._workload, trial, calls))
        self._to_recall = None
        if window.inputs is None:
            window.seed, window.answers = secrets.randbits(62), {}
            window.scalars = self._ask(do="generate", trial=trial, calls=calls, seed=window.seed).scalars
            if [len(each) for each in window.scalars] != [len(self.description.signature.scalars)] * calls:
                raise BadReference("It gave the wrong number of scalars.")
            window.inputs = self._shelf.keep(inputs)
        else:
            inputs.copy_(window.inputs)
            self._to_recall = OracleRequest(
                do="recall", workload=self._workload, trial=trial, seed=window.seed, scalars=window.scalars
            )
        self.scalars, self.seed = window.scalars, window.seed

    def blocks(self, answer: Answer, slot: int, output: int) -> Iterator[Block]:
        for transfer in range(self._memory.transfer_count(output)):
            blocks, key = self._memory.blocks(output, transfer), (answer, slot, output, transfer)
            if kept := self._window.answers.get(key):
                truths, finite = kept
                for block, truth in zip(blocks, truths, strict=True):
                    block.truth.copy_(truth)
            else:
                finite = self._ask(do=answer, slot=slot, output=output, transfer=transfer).finite
                self._keep(key, answer, [(output, block.truth) for block in blocks], finite)
            yield from (replace(block, finite=finite) for block in blocks)

    def rows(self, answer: Answer, slots: range) -> list[torch.Tensor]:
        if kept := self._window.answers.get((answer, slots)):
            return kept[0]
        self._ask(do=answer, slot=slots.start, calls=len(slots))
        rows = self._memory.rows(len(slots))
        self._keep((answer, slots), answer, list(enumerate(rows)), finite=False)
        return rows

    def limits_on(self, slot: int, *, ties: bool) -> Sequence[Limit] | None:
        return self._ask(do="limits", slot=slot, ties=ties).limits

    def room_for_luck(self, slot: int) -> Sequence[Limit]:
        # fp32 has its floors and its coarser classes to spare.
        return () if self.description.dtype == "fp32" else self._ask(do="luck", slot=slot).limits or ()

    def save_weights(self) -> None:
        self._ask(do="save_weights")

    def pause(self) -> None:
        self._line.pause()

    def _keep(self, key: object, answer: Answer, parts: list[tuple[int, torch.Tensor]], finite: bool) -> None:
        """Each part comes with the output that it is of."""
        if self._window.inputs is None:
            return
        kept, outputs = [], self.description.signature.outputs
        for output, part in parts:
            # torch's own output loses nothing in float32, unless its type is wider or holds whole numbers.
            narrow = answer == "estimate" and outputs[output].is_float and outputs[output].element_bytes <= 4
            if (copy := self._shelf.keep(part, torch.float32 if narrow else part.dtype)) is None:
                return
            kept.append(copy)
        self._window.answers[key] = kept, finite

    def _ask(self, **request: Any) -> OracleAnswer:
        if self._to_recall:
            self._line.ask(self._to_recall)
            self._to_recall = None
        return self._line.ask(OracleRequest(workload=self._workload, **request))
