"""Nsight Compute's options, and each kernel's figures in its report."""

import csv
import math
import re
import subprocess
from functools import cache

from kerneljudge.diagnosis import KernelProfile
from worker.build.bundle import Bundle
from worker.diagnose.bottlenecks import STALLS, explained
from worker.diagnose.kernels import defining_line, short_name
from worker.diagnose.tool_run import Command
from worker.diagnose.tools import Tool

_MAX_LAUNCHES = 12
_OF_PEAK = "avg.pct_of_peak_sustained_elapsed"
_PERCENTAGES = {
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "theoretical_occupancy": "sm__maximum_warps_per_active_cycle_pct",
    "dram_throughput": f"gpu__dram_throughput.{_OF_PEAK}",
    "l2_throughput": f"lts__throughput.{_OF_PEAK}",
    "l1_throughput": f"l1tex__throughput.{_OF_PEAK}",
    "issue_throughput": f"sm__issue_active.{_OF_PEAK}",
    "tensor_throughput": f"sm__pipe_tensor_cycles_active.{_OF_PEAK}",
    "l1_hit_rate": "l1tex__t_sector_hit_rate.pct",
    "l2_hit_rate": "lts__t_sector_hit_rate.pct",
}
_PIPES = [
    *(f"sm__pipe_{pipe}_cycles_active.{_OF_PEAK}" for pipe in ("fma", "alu", "fp64")),
    f"sm__inst_executed_pipe_xu.{_OF_PEAK}",
]
_COUNTS = {
    "nanoseconds": "gpu__time_duration.sum",
    "blocks": "launch__grid_size",
    "threads": "launch__block_size",
    "registers": "launch__registers_per_thread",
    "multiprocessors": "device__attribute_multiprocessor_count",
    "l1_wavefronts": "l1tex__data_pipe_lsu_wavefronts.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "loads": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
}
_STALL = "smsp__average_warps_issue_stalled_(\\w+)_per_issue_active.ratio"
"""A pattern, because the reasons differ between GPUs."""


def command(tool: Tool, own_kernels: str) -> Command:
    metrics = [*_PERCENTAGES.values(), *_PIPES, *_COUNTS.values(), f"regex:^{_STALL}$"]
    options = [
        # By default it would lock the GPU's clocks and its tensor cores' boost.
        *("--clock-control", "none"),
        *(("--pipeline-boost-state", "dynamic") if _knows(tool, "--pipeline-boost-state") else ()),
        *("--profile-from-start", "off", "--launch-count", str(_MAX_LAUNCHES)),
        *("--kernel-name-base", "mangled", "--kernel-name", f"regex:{own_kernels}"),
        *("--metrics", ",".join(metrics), "--apply-rules", "no", "--csv", "--page", "raw"),
    ]
    return Command(tool, options, {"NV_COMPUTE_PROFILER_DISABLE_STOCK_FILE_DEPLOYMENT": "1"})


def read_kernels(report: str, bundle: Bundle) -> list[KernelProfile]:
    """The longest launch of each. A launch with a figure missing is left out."""
    longest: dict[str, KernelProfile] = {}
    table = [line for line in report.split("\n") if line.startswith('"')][: _MAX_LAUNCHES + 2]
    try:
        rows = list(csv.DictReader(table))
    except csv.Error:
        return []
    profiles = filter(None, (_profile(row, bundle) for row in rows))
    for profile in sorted(profiles, key=lambda each: -each.duration_ms):
        longest.setdefault(profile.name, profile)
    return list(longest.values())


def _profile(row: dict[str, str], bundle: Bundle) -> KernelProfile | None:
    try:
        name = short_name(row["Kernel Name"])
        shares = {field: _share(_number(row[metric]), 100) for field, metric in _PERCENTAGES.items()}
        busiest_pipe = max(_number(row[metric]) for metric in _PIPES)
        count = {field: _number(row[metric]) for field, metric in _COUNTS.items()}
        reasons = filter(None, (re.fullmatch(_STALL, metric) for metric in row if metric))
        cycles = {reason[1]: _number(row[reason[0]]) for reason in reasons}
        stall = max(cycles.keys() & STALLS.keys(), key=lambda each: (cycles[each], each))
    except (KeyError, ValueError, TypeError, AttributeError):
        return None
    figures = KernelProfile(
        name=name,
        line=defining_line(bundle, name),
        duration_ms=count["nanoseconds"] / 1e6,
        blocks=int(count["blocks"]),
        threads_per_block=int(count["threads"]),
        registers=int(count["registers"]),
        arithmetic_throughput=_share(busiest_pipe, 100),
        shared_traffic=_share(count["shared_wavefronts"], count["l1_wavefronts"]),
        bank_conflicts=_share(count["conflicts"], count["shared_wavefronts"]),
        sectors_per_load=round(count["sectors"] / max(count["loads"], 1), 1),
        stall=stall,
        stall_share=_share(cycles[stall], sum(cycles.values())),
        bottleneck="latency",
        message="",
        **shares,
    )
    return explained(figures, int(count["multiprocessors"]))


def _number(text: str) -> float:
    if not 0 <= (number := float(text.replace(",", ""))) < math.inf:
        raise ValueError(text)
    return number


def _share(part: float, whole: float) -> float:
    """Parts and wholes come from different passes, so a part can be a little too large."""
    return round(min(part / whole, 1), 3) if whole else 0


@cache
def _knows(tool: Tool, option: str) -> bool:
    usage = subprocess.run([tool.program, "--help"], capture_output=True, check=False, timeout=60)
    return option.encode() in usage.stdout
