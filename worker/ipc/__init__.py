"""What passes between processes: shared memory, messages, files and the request for quiet."""
