"""Memory that two processes share through a file descriptor. The referee creates it."""

import mmap
import os
from math import ceil
from types import SimpleNamespace
from typing import Any, Protocol

import torch
from cuda.bindings import driver

from kerneljudge.request import DeviceKind
from problems.signature import TensorSpec
from worker import linux
from worker.ipc.layout import Layout


class Arena(Protocol):
    descriptor: int

    def bytes(self, start: int, length: int) -> torch.Tensor:
        """A view with a storage of its own, so that it looks like any other tensor."""

    def synchronize(self) -> None: ...

    def close(self) -> None: ...


def open_arena(device: DeviceKind, length: int, descriptor: int | None = None) -> Arena:
    """With no descriptor, a new arena."""
    kind = _GpuArena if device == "cuda" else _HostArena
    return kind(length, descriptor)


def as_tensor(memory: torch.Tensor, spec: TensorSpec) -> torch.Tensor:
    """The start of a tensor of bytes, seen as `spec` says."""
    flat = memory[: spec.bytes].view(getattr(torch, spec.dtype))
    return flat.view(spec.shape) if spec.strides is None else flat.as_strided(spec.shape, spec.strides)


def slot_inputs(arena: Arena, layout: Layout) -> list[list[torch.Tensor]]:
    """Each slot's input tensors. A view cannot be empty, so an empty tensor gets one of 8 bytes."""
    return [
        [as_tensor(arena.bytes(start, spec.bytes or 8), spec) for start, spec in layout.inputs(slot)]
        for slot in range(layout.slots)
    ]


def fill_with_nan(memory: torch.Tensor) -> None:
    """All ones are NaN in every floating type, and are never a bool."""
    memory.view(torch.int8 if len(memory) % 4 or memory.storage_offset() % 4 else torch.int32).fill_(-1)


class _HostArena:
    def __init__(self, size: int, descriptor: int | None) -> None:
        if descriptor is None:
            # A runner that could shrink it would crash the referee.
            descriptor = linux.fixed_size_memory(size)
        self.descriptor = descriptor
        self._memory = mmap.mmap(descriptor, size)

    def bytes(self, start: int, length: int) -> torch.Tensor:
        return torch.frombuffer(self._memory, dtype=torch.uint8, count=length, offset=start)

    def synchronize(self) -> None:
        pass

    def close(self) -> None:
        os.close(self.descriptor)


class _GpuArena:
    def __init__(self, size: int, descriptor: int | None) -> None:
        torch.cuda.synchronize()  # Makes torch's context current.
        as_descriptor = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
        on_device = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties = driver.CUmemAllocationProp()
        properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.requestedHandleTypes = as_descriptor
        properties.location.type = on_device
        minimum = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
        unit = checked(driver.cuMemGetAllocationGranularity(properties, minimum))
        self._size = ceil(size / unit) * unit
        if descriptor is None:
            self._handle = checked(driver.cuMemCreate(self._size, properties, 0))
            descriptor = int(checked(driver.cuMemExportToShareableHandle(self._handle, as_descriptor, 0)))
        else:
            self._handle = checked(driver.cuMemImportFromShareableHandle(descriptor, as_descriptor))
        self.descriptor = descriptor
        self._address = checked(driver.cuMemAddressReserve(self._size, 0, 0, 0))
        checked(driver.cuMemMap(self._address, self._size, 0, self._handle, 0))
        access = driver.CUmemAccessDesc()
        access.location.type = on_device
        access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        checked(driver.cuMemSetAccess(self._address, self._size, [access], 1))

    def bytes(self, start: int, length: int) -> torch.Tensor:
        address = int(self._address) + start
        interface = {"shape": (length,), "typestr": "|u1", "data": (address, False), "version": 2}
        return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")

    def synchronize(self) -> None:
        torch._C._cuda_synchronize()

    def close(self) -> None:
        self.synchronize()
        checked(driver.cuMemUnmap(self._address, self._size))
        checked(driver.cuMemAddressFree(self._address, self._size))
        checked(driver.cuMemRelease(self._handle))
        os.close(self.descriptor)


def checked(answer: tuple[Any, ...]) -> Any:
    status, *values = answer
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise torch.OutOfMemoryError("CUDA is out of memory for the arena")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"CUDA driver error: {status.name}")
    return values[0] if values else None
