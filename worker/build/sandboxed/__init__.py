"""The build stage's untrusted side: everything here runs inside a sandbox."""
