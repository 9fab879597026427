"""Random kills, pauses and restarts of a service that is grading: python -m benchmarks.campaign"""
