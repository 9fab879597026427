"""What compute-sanitizer and Nsight Compute found. Shares run from 0 to 1."""

from typing import Literal

from pydantic import BaseModel, Field

FindingKind = Literal["out_of_bounds", "misaligned", "race", "other"]
Bottleneck = Literal[
    "dram", "l2", "l1", "shared_memory", "tensor_cores", "arithmetic", "issue", "few_blocks", "latency"
]


class Finding(BaseModel):
    """A faulty access."""

    kind: FindingKind
    kernel: str
    line: int | None = Field(description="Of the script as extracted.")
    thread: list[int]
    block: list[int]
    other_line: int | None = Field(None, description="Of the second access in a race.")
    other_thread: list[int] | None = None
    message: str


class KernelProfile(BaseModel):
    """The longest launch of one kernel. A throughput is a share of that unit's peak over the launch."""

    name: str
    line: int | None = Field(description="Where the script defines it.")
    duration_ms: float = Field(description="Under the profiler, with cold caches. No verdict uses it.")
    blocks: int
    threads_per_block: int
    registers: int
    occupancy: float
    theoretical_occupancy: float
    dram_throughput: float
    l2_throughput: float
    l1_throughput: float = Field(description="L1 and shared memory are one unit.")
    issue_throughput: float = Field(description="Of the slots in which an instruction can start.")
    arithmetic_throughput: float = Field(description="Of the busiest pipe but the tensor cores.")
    tensor_throughput: float
    l1_hit_rate: float
    l2_hit_rate: float
    shared_traffic: float = Field(description="The share of L1's traffic that goes to shared memory.")
    bank_conflicts: float = Field(description="The share of shared memory's traffic that conflicts add.")
    sectors_per_load: float = Field(
        description="32-byte sectors that a warp's global load touches: 4 for coalesced floats, at most 32."
    )
    stall: str = Field(description="Nsight Compute's name for what warps wait on most.")
    stall_share: float = Field(description="Of a warp's cycles.")
    bottleneck: Bottleneck
    message: str


class Diagnosis(BaseModel):
    """From calls of its own, made after the verdict."""

    tool: Literal["compute-sanitizer", "ncu"]
    findings: list[Finding] = []
    kernels: list[KernelProfile] = Field([], description="The script's own, the longest first.")
    note: str | None = Field(None, description="What the tool did not find, or why it could not look.")
    unavailable: bool = Field(False, description="The machine is why, and the note says what to do.")
    seconds: float = 0
