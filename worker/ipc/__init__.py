"""What the referee, the runner and the sandbox share: memory, a channel and system calls."""
