"""Shares the device's memory between the truth, the arena and the submission."""

import re
from collections.abc import Callable

import torch

from worker.ipc.description import MAX_BLOCKS_PER_TRANSFER
from worker.ipc.layout import GIB, LEAST_FREE_BYTES, MIB, Layout
from worker.ipc.oracle_messages import OracleSetup
from worker.ipc.transfers import transfer_bytes
from worker.oracle.module import ReferenceModule

_BLOCK_WORK_BYTES = 512 * MIB
_OTHERS_BYTES = {"cuda": 2560 * MIB, "cpu": GIB // 2}
"""The referee's blocks, and what each process's context grows by."""
_MOST_TEMPORARIES, _SMALL_TEMPORARIES_BYTES = 6, 256 * MIB
_FURTHER_TEMPORARIES = 2
"""Of the output's size, that a submission may have beyond the reference's."""
_TRANSFER_SHARE = 16
_FOR_SLOTS_BESIDE_OTHERS = 16 * GIB
"""A small workload cannot count on more than this being left over beside a large one."""
_ASKED_FOR = re.compile(r"Tried to allocate (?:([\d.]+) GiB|(more than 1EB))")


class MemoryPlan:
    def __init__(self, setup: OracleSetup) -> None:
        """Before the reference has taken any."""
        self._device, host_bytes = setup.device, setup.host_bytes
        self._on_gpu = setup.device == "cuda"
        self._all_bytes, self._card_bytes = torch.cuda.mem_get_info() if self._on_gpu else (host_bytes,) * 2
        self._most_for_slots = self._all_bytes if setup.workloads == 1 else _FOR_SLOTS_BESIDE_OTHERS
        self._timed = setup.timed
        self._needed_bytes = 0
        self.begin_workload()

    def is_crowded_out(self, error: BaseException) -> bool:
        """Whether the memory that other processes hold may be the error's cause."""
        asked = _ASKED_FOR.search(str(error))
        if asked and (asked[2] or float(asked[1]) * GIB > self._card_bytes):
            return False
        crowded = self._card_bytes - self._all_bytes > max(4 * GIB, self._card_bytes // 10)
        return crowded and isinstance(error, torch.OutOfMemoryError)

    def begin_workload(self) -> None:
        """The weights of the earlier ones stay."""
        self._free_bytes = self._all_bytes - (torch.cuda.memory_allocated() if self._on_gpu else 0)
        self.working_bytes = 0
        """What one call of the reference needs beyond its inputs and weights, its outputs included."""
        self.truth_bytes = self.drawing_bytes = 0
        """The same for the truth, and for get_inputs()."""
        # A lasting workspace that was cut from a huge block would keep all of that from being freed.
        self._split_blocks_below(256 * MIB)

    def peak_bytes(self, module: ReferenceModule, action: Callable[[], object], widening: int = 1) -> int:
        """The CPU keeps no count, so there it is an estimate."""
        signature = module.signature
        if not self._on_gpu:
            action()
            return widening * (signature.input_bytes + 2 * signature.output_bytes)
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        action()
        return torch.cuda.max_memory_allocated() - before

    def left_over(self, module: ReferenceModule, truth_bytes: int, widening: int) -> int:
        """After one slot, the oracle, and a submission that needs as much as the reference."""
        weights = module.weight_bytes * (1 + widening if widening > 1 else 1)
        oracle = weights + self._oracle_bytes(module, truth_bytes, widening)
        temporaries = self.working_bytes - module.signature.output_bytes
        runner = module.weight_bytes + max(temporaries, LEAST_FREE_BYTES) if self._on_gpu else 0
        return (
            self._free_bytes
            - _OTHERS_BYTES[self._device]
            - self._one_slot(module).total_bytes
            - oracle
            - runner
        )

    def fits(self, module: ReferenceModule, truth_bytes: int, widening: int) -> bool:
        """A wide truth must leave the heap its room: an output that misses it is copied, at a cost."""
        room = (self._temporaries_like_outputs(module) + _FURTHER_TEMPORARIES) * self._on_gpu
        return (
            self.left_over(module, truth_bytes, widening) >= room * self._one_slot(module).heap_bytes_per_call
        )

    def layout(self, module: ReferenceModule) -> Layout:
        left = max(0, self.left_over(module, self.truth_bytes, module.widening))
        room = self._one_slot(module).heap_bytes_per_call
        needed = min(self._temporaries_like_outputs(module), left // room)
        left -= needed * room
        for_slots = min(left, self._most_for_slots) * self._timed
        layout = Layout.sized(module.signature, self._device, for_slots, weight_bytes=module.weight_bytes)
        return layout.with_temporaries(needed + min(_FURTHER_TEMPORARIES, left // 4 // room))

    def blocks_per_transfer(self, module: ReferenceModule) -> int:
        """More than one only makes checks quicker, so they get a small share of what is left over."""
        left = max(0, self.left_over(module, self.truth_bytes, module.widening))
        further = left // _TRANSFER_SHARE // transfer_bytes(module.signature, 1)
        return min(1 + further, MAX_BLOCKS_PER_TRANSFER)

    def needed_bytes(self, module: ReferenceModule) -> int:
        """What the oracle will hold, for this workload and those before it."""
        if not self._on_gpu:
            return 0
        self._needed_bytes = max(
            self._needed_bytes, self._oracle_bytes(module, self.truth_bytes, module.widening)
        )
        return torch.cuda.memory_allocated() + self._needed_bytes

    def reserve(self) -> None:
        """Keeps that in torch's cache, where no submission can take it."""
        if self._on_gpu:
            torch.cuda.empty_cache()
            self._split_blocks_below(2 * self._all_bytes)
            torch.empty(self._needed_bytes, dtype=torch.uint8, device="cuda")

    def _one_slot(self, module: ReferenceModule) -> Layout:
        return Layout(signature=module.signature, device=self._device)

    def _temporaries_like_outputs(self, module: ReferenceModule) -> int:
        """At most."""
        room = self._one_slot(module).heap_bytes_per_call
        temporaries = (self.working_bytes - module.signature.output_bytes) // module.signature.output_bytes
        return max(0, min(temporaries, max(_MOST_TEMPORARIES, _SMALL_TEMPORARIES_BYTES // room)))

    def _oracle_bytes(self, module: ReferenceModule, truth_bytes: int, widening: int) -> int:
        signature = module.signature
        # The truth is kept while torch runs again, on changed copies of the inputs or a product's operands.
        rerun = widening * signature.output_bytes + self.working_bytes + signature.input_bytes
        if module.products:
            rerun += module.weight_bytes + max(0, self.working_bytes - signature.output_bytes) // 2
        return max(truth_bytes, rerun, self.drawing_bytes) + _BLOCK_WORK_BYTES

    def _split_blocks_below(self, size: int) -> None:
        if self._on_gpu:
            torch._C._accelerator_setAllocatorSettings(f"max_split_size_mb:{size // MIB}")
