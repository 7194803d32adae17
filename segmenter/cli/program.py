"""Chooses the command, and turns whatever ends it into a line and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

from .. import __version__
from ..errors import Cancelled, UsageError
from . import terminal

# Only the chosen command's module is imported, so their summaries are here.
COMMANDS = {
    "segment": "Divide images into regions or classes, and measure them",
    "cutout": "Cut an object out of a photo, from a few strokes",
    "quantize": "Shrink images to a palette, as PNG, GIF or WebP",
    "compress": "Compress images to .svq files",
    "decompress": "Restore images from .svq files",
    "compare": "Score how closely one image matches another",
    "evaluate": "Score a segmentation against the truth",
    "info": "Describe images and .svq files",
    "methods": "List the clustering methods and their options",
    "gui": "Open the desktop app",
}

_HELP = """\
usage: segmenter COMMAND [options]

Segment and compress images by clustering.

commands:
{commands}

examples:
  segmenter segment photo.jpg
  segmenter segment slides/ -m kmeans -k 3 --shared --report
  segmenter quantize site/images/ -o small/

`segmenter COMMAND --help` lists a command's options."""

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None, *, rehearse: bool = False) -> int:
    """Run a command. The status is 0 done, 1 some input failed, 2 wrong usage, 130 interrupted.

    With `rehearse`, a second process may share the work of compiling.
    """
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv), rehearse)
    except SystemExit as ending:  # argparse, after --help
        return int(ending.code or 0)
    except (KeyboardInterrupt, Cancelled) as interruption:
        terminal.note(str(interruption) or "Interrupted.")
        return INTERRUPTED
    except Exception as error:
        from ..batch.work import Failure

        terminal.error(Failure.of(error).message)
        return 2 if isinstance(error, UsageError) else 1


def _dispatch(words: list[str], rehearse: bool) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if not words or words[0] in ("-h", "--help"):
        commands = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
        terminal.say_lines(_HELP.format(commands=commands))
        return 0
    if words[0] == "--version":
        terminal.say(f"segmenter {__version__}")
        return 0

    from .flags import Parser, nearest
    from .meter import Meter
    from .rehearsal import start_rehearsal

    name = words[0]
    if name not in COMMANDS:
        hint = nearest(name, COMMANDS) or "; `segmenter --help` lists them"
        raise UsageError(f"there is no command {name!r}{hint}")
    command = import_module(f"{__package__}.{name}")
    parser = Parser(name, command.__doc__ or "")
    command.add_arguments(parser)
    arguments = parser.parse(words[1:])
    with ExitStack() as stack:

        def first_compile() -> None:
            if rehearse and getattr(arguments, "jobs", None) != "1":
                start_rehearsal(name, stack)

        meter = Meter(getattr(arguments, "quiet", False), first_compile)
        arguments.meter = stack.enter_context(meter.showing())
        return command.run(arguments)


def _open_closed_streams() -> None:
    """Put the null device in place of each standard stream that is missing, as after `>&-`."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            # In this order each takes its own descriptor, which an output file would get otherwise.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))


def launch() -> NoReturn:
    """`main` for a process that does nothing else, and so may be tuned for it."""
    _open_closed_streams()
    # The work is spread over our own threads; BLAS's would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes a great many objects and no garbage.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = main(rehearse=True)
    if status == INTERRUPTED:
        os._exit(status)  # a thread may be deep in a decoder or the compiler
    gc.freeze()  # spares the collections that take those objects apart one by one
    sys.exit(status)
