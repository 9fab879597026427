"""From POST to verdict for a script not seen before, against KernelBench's procedure in a fresh process.

python -m benchmarks.end_to_end [--device cuda|cpu] [--script FILE] [--problem N] [--size SIZE] [--repeats N]
"""

import argparse
import statistics
from pathlib import Path

from benchmarks.build_service import running_service, time_verdict
from benchmarks.stock import REPOSITORY, RESPONSES, print_ratio, read_script, run_stock


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--script", type=Path, help="default: problem2_tiled.txt, or on the CPU cpu_tiled.py")
    parser.add_argument("--problem", type=int, default=2)
    parser.add_argument("--size", help="default: full, or on the CPU small")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    on_gpu = options.device == "cuda"
    path = options.script or (
        RESPONSES / "problem2_tiled.txt" if on_gpu else REPOSITORY / "examples/cpu_tiled.py"
    )
    script, size = read_script(path), options.size or ("full" if on_gpu else "small")

    with running_service(options.device, size) as server:
        times = []
        for _ in range(options.repeats):
            seconds, result = time_verdict(server, script, options.problem, size)
            assert result["verdict"] == "correct", result["message"]
            print(f"  {seconds:.2f} s: {result['stage_seconds']}", flush=True)
            times.append(seconds)
    stock = run_stock(script, options.problem, size, options.device, "device.lock")
    assert stock.outcome == "correct", stock
    print_ratio(f"POST to verdict, {path.name}", stock.seconds, statistics.median(times), 15)
    if events := stock.event_ms:
        ours = result["runtime_ms"]
        print(f"One call: {ours:.3f} ms, by CUDA events {events:.3f} ms, {ours / events - 1:+.2%}")


if __name__ == "__main__":
    main()
