"""Unfinished jobs, their order, the workers that take them and the broker that wakes those."""
