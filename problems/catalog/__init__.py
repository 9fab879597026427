"""One file for each problem, defining PROBLEM."""
