"""The database, which is the truth about every submission, and the broker, which only wakes workers."""
