"""Checks a set of references before anyone trains on it."""
