"""Asking a model for kernels, over several turns, while its answers are graded."""
