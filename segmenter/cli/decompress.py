"""Restore the pictures in .svq files, as PNG unless -o names another format.

examples:
  segmenter decompress photo.svq
  segmenter decompress photo.svq -o photo.tif
  segmenter decompress small -o restored
"""

import argparse

from ..batch.jobs.decompress import DecompressJob
from .jobs import add_job_arguments, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, DecompressJob)


def run(arguments: argparse.Namespace) -> int:
    return run_job(DecompressJob, arguments)
