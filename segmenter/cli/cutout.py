"""Lift an object from its background, given a few strokes on each, and save it with alpha.

Example:
  segmenter cutout cat.jpg --strokes cat-strokes.png
"""

import argparse

from ..batch.jobs.cutout import CutoutJob
from .jobs import add_job_arguments, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, CutoutJob)


def run(arguments: argparse.Namespace) -> int:
    return run_job(CutoutJob, arguments)
