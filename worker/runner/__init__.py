"""The untrusted side: everything here runs inside a sandbox, beside the submission."""
