"""From the paths on the command line to a stream of generations."""
