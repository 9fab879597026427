"""Finds the script in a submission."""

from kerneljudge.extract.script import NoScript, extract_script

__all__ = ["NoScript", "extract_script"]
