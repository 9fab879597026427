"""Reads the GPU machine code out of a built library, so that two builds can be compared without cuobjdump."""

import re
import struct

_CUDA_ELF = re.compile(rb"\x7fELF\x02\x01\x01.{11}\xbe\x00", re.DOTALL)


def device_code(library: bytes) -> list[bytes]:
    """The instructions of every kernel. Names are left out, since they spell the types of the parameters."""
    kernels = []
    for found in _CUDA_ELF.finditer(library):
        cubin = library[found.start() :]
        (table,) = struct.unpack_from("<Q", cubin, 0x28)
        entry_size, count, names_index = struct.unpack_from("<3H", cubin, 0x3A)
        sections = [
            struct.unpack_from("<I20xQQ", cubin, table + entry_size * index) for index in range(count)
        ]
        names = sections[names_index][1]
        kernels += [
            cubin[at : at + size] for name, at, size in sections if cubin.startswith(b".text.", names + name)
        ]
    return sorted(kernels)
