"""The fast path: compiling against thin headers that stand in for torch's."""
