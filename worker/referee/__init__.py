"""The trusted side of a run: it holds the inputs, the truth and the clock, and loads no submitted code."""
