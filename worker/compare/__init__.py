"""Comparing an output with its truth, for the referee and for an oracle."""
