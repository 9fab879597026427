"""Runs untrusted code with no network, no reach to other processes, and limits on what it uses."""

from worker.sandbox.launcher import Launcher, Sandbox, SandboxFailed, SandboxUnavailable, warm_launcher
from worker.sandbox.policy import Exit, Limits, Policy
from worker.sandbox.scratch import read_untrusted, scratch_folder

__all__ = [
    "Exit",
    "Launcher",
    "Limits",
    "Policy",
    "Sandbox",
    "SandboxFailed",
    "SandboxUnavailable",
    "read_untrusted",
    "scratch_folder",
    "warm_launcher",
]
