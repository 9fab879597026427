"""What the server's packages share, and the client does not need. No torch."""
