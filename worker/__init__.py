"""Everything that builds and runs submissions."""
