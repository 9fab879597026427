"""The HTTP API. Its process never imports torch, and reaches the workers only through the store."""
