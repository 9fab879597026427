"""Says whose code did the arithmetic: the submission's own, or a library's."""

import re
from collections.abc import Iterator
from functools import partial

from worker.ipc.description import ANY_SIZE, UNSEEN, OperatorUse
from worker.model.operators import summed
from worker.runner.gpu import Gpu
from worker.runner.kernel_origins import INDUCTOR, TORCH, Kernel
from worker.runner.observer import Observer

_TORCHS_PLAIN_KERNEL = re.compile("^_ZN2at|N2at6native|at_cuda_detail")
_ONLY_MOVES = re.compile("[Cc]opy|FillFunctor|nchwToNhwc|nhwcToNchw|Padding")
_PRODUCT = re.compile("gemm|conv|fprop|dgrad|xmma|winograd|cutlass|nvjet|flash|fmha|attention", re.IGNORECASE)
_MOST_LISTED = 12


def label(observer: Observer, gpu: Gpu | None) -> dict[str, object]:
    own_code_ran = observer.extension_worked
    library_work, uses = observer.library_operators(), observer.uses
    library_ms, use = 0.0 if gpu else min(observer.operators_ms, 1e9), None
    if not gpu and observer.saw_threads:  # Only on a GPU can what they do be seen.
        uses.append(OperatorUse(name=UNSEEN, family="arithmetic", size=ANY_SIZE, fuses=ANY_SIZE))
    if gpu and gpu.sees_launches:
        kernels = gpu.kernels()
        # A graph put together node by node shows no launches.
        own_code_ran = not all(each.library for each in kernels) or (gpu.launched_graph and not kernels)
        library_work += filter(None, (_arithmetic_by(each, observer.saw_a_check) for each in kernels))
        library_ms = sum(each.nanoseconds for each in kernels if each.library) / 1e6
        uses += (unseen := list(_unseen_uses(kernels)))
        library_work += ["torch's kernels"] * bool(unseen and observer.counts_light_operators)
        use = _kernel_use(kernels)
    return {
        "own_code_ran": own_code_ran,
        "own_code_matters": observer.dataflow.own_code_matters,
        "library_work": list(dict.fromkeys(library_work))[:3],
        "library_uses": [each.model_dump() for each in summed(uses)],
        "library_ms": library_ms,
        "kernels": use,
    }


def _is_plain(kernel: Kernel) -> bool:
    return kernel.library == TORCH and bool(_TORCHS_PLAIN_KERNEL.search(kernel.symbol))


def _arithmetic_by(kernel: Kernel, script_checks: bool) -> str | None:
    """Of torch's plain kernels only its multiplication counts, which allclose launches too."""
    if _is_plain(kernel):
        return "torch.mul" if "MulFunctor" in kernel.symbol and not script_checks else None
    return kernel.library


def _unseen_uses(kernels: list[Kernel]) -> Iterator[OperatorUse]:
    """A library's work that no operator showed, as from a graph or from C++. It could have been any."""
    for kernel in kernels:
        multiplies = kernel.library == "cuBLAS" or (not _is_plain(kernel) and _PRODUCT.search(kernel.symbol))
        use = partial(OperatorUse, name=UNSEEN, count=max(1, kernel.launches_elsewhere))
        if kernel.library and multiplies and (kernel.launches_elsewhere or not kernel.launches_by_operators):
            yield use(family="product", size=ANY_SIZE - 1)
        elif kernel.library and kernel.launches_elsewhere and not _ONLY_MOVES.search(kernel.symbol):
            generated = kernel.library in (TORCH, INDUCTOR) and not _is_plain(kernel)
            yield use(family="arithmetic", size=ANY_SIZE, fuses=ANY_SIZE * generated)


def _kernel_use(kernels: list[Kernel]) -> dict[str, object]:
    """A share is None where it takes a profile, and there has been none."""
    own, total = [each for each in kernels if not each.library], sum(each.nanoseconds for each in kernels)

    def share(some: list[Kernel]) -> float | None:
        if total:
            return sum(each.nanoseconds for each in some) / total
        return len(some) / len(kernels) if kernels and len(some) in (0, len(kernels)) else None

    longest = sorted(kernels, key=lambda each: -each.nanoseconds)[:_MOST_LISTED]
    times = [{"name": each.name, "own": not each.library, "share": share([each])} for each in longest]
    return {"own": len(own), "total": len(kernels), "own_time_share": share(own), "times": times}
