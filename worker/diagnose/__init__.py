"""On request and after the verdict: compute-sanitizer for a failed run, Nsight Compute for a correct one."""
