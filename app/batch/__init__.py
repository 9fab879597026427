"""Grading many submissions from files: reading them, resuming, and writing the results."""
