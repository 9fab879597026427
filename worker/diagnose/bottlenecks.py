"""From a kernel's figures to what limits it, and what to try."""

from kerneljudge.diagnosis import Bottleneck, KernelProfile

_BUSY = 0.6
"""A unit below this share of its peak is not the limit, as in Nsight Compute's own advice."""
_NEAR_PEAK = 0.8
_L2_BESIDE_MEMORY = 1.25
"""All of the memory's traffic passes L2, which on an H200 is the busier of the two even in a plain stream."""
_MANY_CONFLICTS = 0.25
_SCATTERED_SECTORS = 17
"""Coalesced loads of 16 bytes a thread touch 16."""

STALLS = {
    "long_scoreboard": ("for loads from global memory", "Keep more loads in flight, or load a step ahead."),
    "short_scoreboard": ("for shared memory or a special function", "Read shared memory a step ahead."),
    "mio_throttle": ("for room in shared memory's queue", "Use fewer and wider accesses to shared memory."),
    "lg_throttle": ("for room in the queue of global accesses", "Use fewer and wider loads and stores."),
    "tex_throttle": ("for room in the texture queue", "Use fewer and wider loads."),
    "math_pipe_throttle": ("for a busy arithmetic unit", "Spread the arithmetic evenly between the loads."),
    "wait": ("for the previous instruction's result", "Give each thread independent work, or unroll."),
    "barrier": ("at a barrier", "Do more work between barriers, and share it evenly among the warps."),
    "membar": ("at a memory fence", "Use fewer fences."),
    "gmma": ("for wgmma to finish", "Overlap it with the next tile's loads."),
    "branch_resolving": ("for a branch", "Unroll, or branch less."),
    "no_instruction": ("for instructions to be fetched", "Unroll less, or give each block more work."),
    "imc_miss": ("for constants and arguments", "Give each block more work."),
    "dispatch_stall": ("to be dispatched", "Give each thread independent work."),
    "drain": ("for their last stores", "Coalesce the stores."),
    "sleeping": ("asleep", "Wait less."),
}
"""What warps wait for, and the usual cure. A warp that is ready and not chosen is not stalled."""


def explained(kernel: KernelProfile, multiprocessors: int) -> KernelProfile:
    bottleneck, message = _account(kernel, multiprocessors)
    return kernel.model_copy(update={"bottleneck": bottleneck, "message": message})


def _account(kernel: KernelProfile, multiprocessors: int) -> tuple[Bottleneck, str]:
    first_level: Bottleneck = "shared_memory" if kernel.shared_traffic > 0.5 else "l1"
    rereads = kernel.l2_throughput > _L2_BESIDE_MEMORY * kernel.dram_throughput
    units: list[tuple[float, Bottleneck, str]] = [
        (kernel.dram_throughput, "dram", "the GPU's memory"),
        (kernel.l2_throughput * rereads, "l2", "the L2 cache"),
        (kernel.l1_throughput, first_level, "the L1 cache" if first_level == "l1" else "shared memory"),
        (kernel.tensor_throughput, "tensor_cores", "the tensor cores"),
        (kernel.arithmetic_throughput, "arithmetic", "plain arithmetic"),
        (kernel.issue_throughput, "issue", "the rate at which instructions start"),
    ]
    share, unit, words = max(units)
    if share >= _BUSY:
        return unit, f"It is limited by {words}, at {share:.0%} of the peak. {_advice(kernel, unit, share)}"
    if kernel.blocks < multiprocessors:
        return "few_blocks", (
            f"It has only {kernel.blocks} block{'s' * (kernel.blocks != 1)} for {multiprocessors} "
            "multiprocessors, so the others stand idle. Split the work into more blocks."
        )
    waiting, cure = STALLS[kernel.stall]
    return "latency", (
        f"No unit is near its peak (the busiest, {words}, is at {share:.0%}): warps spend "
        f"{kernel.stall_share:.0%} of their time waiting {waiting}, at {kernel.occupancy:.0%} occupancy. "
        f"{_waste(kernel) or cure}"
    )


def _waste(kernel: KernelProfile) -> str | None:
    if kernel.shared_traffic > 0.5 and kernel.bank_conflicts >= _MANY_CONFLICTS:
        return f"Bank conflicts are {kernel.bank_conflicts:.0%} of shared memory's traffic: pad or swizzle."
    if kernel.shared_traffic <= 0.5 and kernel.sectors_per_load >= _SCATTERED_SECTORS:
        return (
            f"A warp's load touches {kernel.sectors_per_load:.0f} sectors: let neighbouring threads read "
            "neighbouring elements."
        )
    return None


def _advice(kernel: KernelProfile, unit: Bottleneck, share: float) -> str:
    if unit in ("l1", "l2", "shared_memory") and (waste := _waste(kernel)):
        return waste
    if unit == "dram":
        return "Only moving fewer bytes will help." if share >= _NEAR_PEAK else "Use wider loads and stores."
    if unit == "tensor_cores":
        return "Little is left to gain in this precision." if share >= _NEAR_PEAK else STALLS[kernel.stall][1]
    if unit in ("arithmetic", "issue"):
        idle = "; the tensor cores, which multiply matrices faster, are unused" * (
            not kernel.tensor_throughput
        )
        return f"Arithmetic is at {kernel.arithmetic_throughput:.0%}, so run fewer instructions{idle}."
    if unit == "shared_memory":
        return "Let each thread or warp compute a larger tile, so that a value read from there is used more."
    return "The same data is loaded again and again: reuse it through tiles in shared memory and registers."
