"""Reports in the form of compute-sanitizer's and Nsight Compute's. They are made up, not recorded."""

import csv
import io

from worker.diagnose import profiler

B = 0x7F00_0000_0000
KERNEL = "tiled_kernel(const float *, const float *, float *, int, int, int)"


def sanitizer_report(*records, summary="ERROR SUMMARY: 1 error"):
    lines = ["COMPUTE-SANITIZER", *(line for record in records for line in (*record, "")), summary]
    return "".join(f"========= {line}\n" for line in lines)


def bad_access(place, address=B + 4096, fault="is out of bounds", caller=None):
    return [
        "Invalid __global__ read of size 4 bytes",
        f"    at {place}",
        "    by thread (16,31,0) in block (7,1,0)",
        f"    Access to {address:#x} {fault}",
        f"    and is 1 bytes after the nearest allocation at {B:#x} of size 4,096 bytes",
        *([f"        Device Frame: {caller}"] if caller else []),
    ]


def race(write, read, level=""):
    return [
        f"Error: {level}Potential RAW hazard detected at __shared__ 0x400 in block (2,0,0) :",
        f"    Write Thread (0,0,0) at {write}",
        f"    Read Thread (32,0,0) at {read}",
        "    Current Value : 0",
    ]


def profile_report(*launches):
    """A launch names the figures in which it differs from a kernel that keeps nothing busy."""
    metrics = profiler._PERCENTAGES | profiler._COUNTS | dict(enumerate(profiler._PIPES))
    metrics |= {"name": "Kernel Name", "fma": metrics.pop(0)}
    for stall in ("wait", "barrier", "not_selected"):
        metrics[stall] = f"smsp__average_warps_issue_stalled_{stall}_per_issue_active.ratio"
    usual = dict.fromkeys(metrics, "10") | {
        "name": KERNEL,
        "nanoseconds": "3,250,000",
        "blocks": "1,024",
        "multiprocessors": "132",
        "tensor_throughput": "0",
        "l1_wavefronts": "1,000",
        "barrier": "30",
        "not_selected": "60",
    }
    text = io.StringIO()
    table = csv.DictWriter(text, list(metrics), quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writerows([metrics, dict.fromkeys(metrics, "%"), *(usual | launch for launch in launches)])
    return f"==PROF== Connected to process 7 (python)\n{text.getvalue()}"
