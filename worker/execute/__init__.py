"""The run stage, as the worker drives it: it starts runners and hands them to a referee."""
