"""Finds the script in a submission."""

from common.extract.script import NoScript, extract_script

__all__ = ["NoScript", "extract_script"]
