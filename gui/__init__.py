"""The desktop app.

    state/     what the user has asked for, as plain objects
    engine/    the process that turns that state into results, by the library's public functions
    look/      colours, style sheet and icons
    widgets/   views that know nothing of one another
    tabs/      the views wired to the state and the engine, one tab a file

Neither `state` nor `engine` imports Qt, and the window's process never imports numba.
"""


def main(path: str | None = None) -> int:
    """Run the app until its window is closed, opening the image, .svq file or project at `path`."""
    from .app import run  # the engine's process imports this package too, and needs no Qt

    return run(path)
