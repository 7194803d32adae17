"""Compress images to .svq files by vector quantization.

Give at most one target: --quality, --size, --bpp or --psnr. With --report, a single
image also gets a page that sets it beside JPEG, WebP and AVIF.

examples:
  segmenter compress photo.jpg
  segmenter compress photo.png --size 200kB --report
  segmenter compress scans -o small --psnr 42
  segmenter compress photo.png --mode blocks --block 2 --codes 200
"""

import argparse

from ..batch.jobs.compress import CompressJob
from ..batch.record import Record
from . import terminal
from .jobs import add_job_arguments, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, CompressJob)


def run(arguments: argparse.Namespace) -> int:
    return run_job(CompressJob, arguments, show=_show)


def _show(record: Record) -> None:
    fields = {"size": "{bytes:,} bytes, ratio {ratio:,.1f} against the raw pixels"}
    if record.figures["mode"] == "palette":
        fields["colours"] = "{codes}"
    elif record.figures["mode"] == "blocks":
        fields["codebook"] = "{codes} codes of {block} x {block}"
        fields["textbook rate"] = "{textbook_bpp:.2f} bits per pixel"
        fields["true rate"] = "{bpp:.2f} bits per pixel, with the codebook"
    terminal.print_fields({name: text.format(**record.figures) for name, text in fields.items()})
