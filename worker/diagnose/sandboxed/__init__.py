"""Runs in the sandbox that holds a tool and the script."""
