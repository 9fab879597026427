"""A reference's oracle: everything here runs inside a sandbox, beside the reference and away from runners."""
