"""Loading and calling a model, for every sandbox that does: runner, oracle, build stage and diagnosis."""
