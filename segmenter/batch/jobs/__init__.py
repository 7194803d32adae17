"""One job for each command that takes files and folders."""

from importlib import import_module
from typing import Any

from ..job import Job

COMMANDS = ("segment", "quantize", "compress", "decompress", "cutout")


def job_type(command: str) -> type[Job[Any]]:
    """The job behind a command: `SegmentJob`, from segment.py, for "segment"."""
    return getattr(import_module(f"{__name__}.{command}"), f"{command.capitalize()}Job")
