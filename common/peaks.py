"""Nominal peak rates of common cards."""

from typing import NamedTuple


class Peaks(NamedTuple):
    """TFLOP/s without sparsity in each precision class, and memory bandwidth in GB/s."""

    fp32: float
    tf32: float
    bf16: float
    gbps: float


PEAKS = {
    "NVIDIA H200": Peaks(67, 495, 989, 4800),
    "NVIDIA H200 NVL": Peaks(60, 418, 835, 4800),
    "NVIDIA H100 80GB HBM3": Peaks(67, 495, 989, 3350),
    "NVIDIA H100 NVL": Peaks(60, 418, 835, 3900),
    "NVIDIA H100 PCIe": Peaks(51, 378, 756, 2000),
    "NVIDIA A100-SXM4-80GB": Peaks(19.5, 156, 312, 2039),
    "NVIDIA A100 80GB PCIe": Peaks(19.5, 156, 312, 1935),
    "NVIDIA A100-SXM4-40GB": Peaks(19.5, 156, 312, 1555),
    "NVIDIA A100-PCIE-40GB": Peaks(19.5, 156, 312, 1555),
    "NVIDIA A10": Peaks(31.2, 62.5, 125, 600),
    "NVIDIA L40S": Peaks(91.6, 183, 362, 864),
    "NVIDIA L4": Peaks(30.3, 60, 121, 300),
    "NVIDIA GeForce RTX 4090": Peaks(82.6, 82.6, 165, 1008),
    "NVIDIA GeForce RTX 3090": Peaks(35.6, 35.6, 71, 936),
}
"""By the driver's exact name: a near match would give a laptop's chip the roof of a desktop's."""
