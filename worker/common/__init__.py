"""What the referee and the runner both use: the shared memory and the channel between them."""
