"""Open the desktop app, perhaps on an image, an .svq file or a project."""

import argparse
import os

from ..errors import SegmenterError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="What to open.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.file is not None and not os.path.isfile(arguments.file):
        raise SegmenterError(f"{arguments.file}: there is no such file")
    try:
        from segmenter_gui import main

        return main(arguments.file)
    except ImportError as error:
        raise SegmenterError(
            f"the desktop app cannot start: {error}; the README lists the libraries that Qt needs"
        ) from error
