"""The settings of a run, as opposed to those of its job. None changes what an output holds."""

from dataclasses import dataclass

from ..options import ByteSize, File, Number, Options, Several, Switch, Text, option


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """Where results go, which files are taken, and what does the work."""

    output: str | None = option(
        None, File(), "Where results go. Without it, beside the input.", short="-o"
    )
    force: bool = option(
        False,
        Switch(),
        "Redo what is up to date, and replace any file in a result's way, even its own input.",
    )
    report: bool = option(False, Switch(), "Also write an HTML page with charts and pictures.")
    include: tuple[str, ...] = option(
        (), Several(Text()), "Take only the files that match these patterns, such as '*.tif'."
    )
    exclude: tuple[str, ...] = option(
        (), Several(Text()), "Leave out the files and folders that match these patterns."
    )
    jobs: int | None = option(
        None, Number(1, 1024, whole=True), "How many cores to use. Without it, all.", short="-j"
    )
    memory: int | None = option(
        None,
        ByteSize(),
        "Run fewer large images at once to stay within this. Without it, half of what is free.",
        advanced=True,
    )
    scheduler: str | None = option(
        None,
        Text(),
        "Run on the Dask cluster at tls:// or tcp://HOST:PORT, whose workers see the same files.",
        advanced=True,
    )
