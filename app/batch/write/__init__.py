"""From results to the files in --out, and to --json's stream."""
