"""Shares the device's memory between the truth, the arena and the submission."""

from collections.abc import Callable

import torch

from kerneljudge.request import DeviceKind
from worker.ipc.layout import GIB, MIB, Layout
from worker.oracle.module import ReferenceModule

_BLOCK_WORK_BYTES = 512 * MIB
_OTHERS_BYTES = {"cuda": 2 * GIB, "cpu": GIB // 2}
"""The referee's blocks and the runners' contexts."""
_LEAST_ALLOWANCE_BYTES = {"cuda": 2 * GIB, "cpu": 0}
_MOST_SPARES, _SMALL_SPARES_BYTES = 6, 256 * MIB


class MemoryPlan:
    def __init__(self, device: DeviceKind, host_bytes: int) -> None:
        """Before the reference has taken any."""
        self._device = device
        self._on_gpu = device == "cuda"
        self.free_bytes, total = torch.cuda.mem_get_info() if self._on_gpu else (host_bytes, host_bytes)
        self.is_crowded = 2 * self.free_bytes < total
        self.working_bytes = 0
        """What one call of the reference needs beyond its inputs and weights, its outputs included."""
        self.truth_bytes = self.drawing_bytes = 0
        """The same for the truth, and for get_inputs()."""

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
        signature, weights = module.signature, module.weight_bytes
        arena = Layout(signature=signature, device=self._device).total_bytes
        oracle = self._oracle_bytes(module, truth_bytes) + weights * (1 + widening * (widening > 1))
        runner = max(
            weights + self.working_bytes - signature.output_bytes, _LEAST_ALLOWANCE_BYTES[self._device]
        )
        return self.free_bytes - _OTHERS_BYTES[self._device] - arena - oracle - runner * self._on_gpu

    def layout(self, module: ReferenceModule) -> Layout:
        left = max(
            0, self.left_over(module, self.truth_bytes, module.truth_dtype.itemsize // module.dtype.itemsize)
        )
        layout = Layout.sized(module.signature, self._device, left, weight_bytes=module.weight_bytes)
        left -= layout.total_bytes - Layout(signature=module.signature, device=self._device).total_bytes
        # An output that misses the heap is copied, at a cost that torch by itself does not have.
        room = layout.spare_bytes
        wanted = min(self.working_bytes // room + 1, max(_MOST_SPARES, _SMALL_SPARES_BYTES // room))
        return layout.with_spares(max(0, min(wanted, left // room)))

    def reserve(self, module: ReferenceModule) -> int:
        """Keeps all that the oracle will need in torch's cache, where no submission can take it."""
        if not self._on_gpu:
            return 0
        torch.cuda.empty_cache()
        torch.empty(self._oracle_bytes(module, self.truth_bytes), dtype=torch.uint8, device="cuda")
        return torch.cuda.memory_reserved()

    def _oracle_bytes(self, module: ReferenceModule, truth_bytes: int) -> int:
        # The truth is kept while torch runs again on the same inputs.
        signature = module.signature
        kept = signature.output_bytes * module.truth_dtype.itemsize // module.dtype.itemsize
        rerun = kept + self.working_bytes if module.truth_dtype != module.dtype else 0
        return max(truth_bytes, rerun, self.drawing_bytes) + _BLOCK_WORK_BYTES
