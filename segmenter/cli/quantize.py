"""Reduce images to at most 256 colours, as indexed PNG, GIF or lossless WebP.

The output's extension chooses the format. An image that would grow is kept as it is, less its
metadata, unless you name a format, a colour count or a palette.

examples:
  segmenter quantize photo.png
  segmenter quantize photo.png --colors 16 -o photo.gif
  segmenter quantize icons -o small --quality 70-90
  segmenter quantize frames --shared --save gpl,swatch
  segmenter quantize photo.png --palette 0f380f,306230,8bac0f,9bbc0f --pattern ordered
"""

import argparse

from ..batch.jobs.quantize import QuantizeJob
from .jobs import add_job_arguments, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, QuantizeJob)


def run(arguments: argparse.Namespace) -> int:
    return run_job(QuantizeJob, arguments)
