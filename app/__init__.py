"""The API, the pages and the command line."""
