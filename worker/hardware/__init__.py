"""This machine's devices and cores."""
