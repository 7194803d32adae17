"""The command line: one file a command, which parses, calls and prints."""

from .program import launch, main

__all__ = ["launch", "main"]
