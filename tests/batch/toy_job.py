"""A job that needs no kernels. Its inputs are text, and some words make it misbehave."""

import errno
import os
import time
from dataclasses import dataclass, replace
from typing import Any

from segmenter.batch import Job, Result
from segmenter.errors import SegmenterError, UsageError
from segmenter.files import atomic_write, write_bytes
from segmenter.options import File, Number, Options, Switch, option
from segmenter.progress import announce_compiling, checkpoint


@dataclass(frozen=True, kw_only=True)
class ToyOptions(Options):
    repeat: int = option(1, Number(1, 9, whole=True), "How often to write the input.")
    masks: int = option(0, Number(0, 9, whole=True), "How many numbered files to add.")
    shared: bool = option(False, Switch(), "Start each output with all the inputs.")
    model: Any = option(None, File(), "A file on which results depend.")
    save_model: Any = option(None, File(), "Where to write the shared fit.")


@dataclass(frozen=True)
class ToyJob(Job[ToyOptions]):
    command = "toy"
    options_type = ToyOptions
    tag = "toyed"
    tags_files = True
    extensions = (".png", ".gif")
    bytes_per_pixel = 1
    shrinks = True

    fitted: str = ""

    def process(self, task):
        text = self.sample(task, 1)
        suffix = task.extension or (".gif" if text == "gif" else ".png")
        with atomic_write(task.output(suffix)) as file:
            file.write((self.fitted + text.upper() * self.options.repeat).encode())
            if text == "full":
                raise OSError(errno.ENOSPC, "No space left on device")
        if text == "late":
            raise SegmenterError(f"{task.source}: it went wrong halfway")
        for number in range(1, self.options.masks + 1):
            write_bytes(task.output(f".mask-{number}.png"), b"mask")
        return Result("toyed", {"length": len(text), "process": os.getpid() * (text == "who")})

    def sample(self, task, total):
        text = task.source.read_text()
        if text == "bad":
            raise SegmenterError(f"{task.source}: it is bad")
        if len(text) > self.max_pixels:
            raise SegmenterError(f"{task.source}: it is over the limit")
        if text == "compile":
            announce_compiling()
        if text == "usage":
            raise UsageError("these settings cannot work")
        if text == "fault":
            raise KeyError("oops")
        if text == "crash":
            os._exit(9)
        while text == "endless":
            checkpoint()
            time.sleep(0.01)
        return text

    def fit(self, samples, task):
        fitted = "+".join(samples) + ":"
        if self.options.save_model:
            write_bytes(task.output_named(self.options.save_model), fitted.encode())
        return replace(self, fitted=fitted)

    def input_pixels(self, path):
        return path.stat().st_size
