import signal
import subprocess
import sys

import pytest

# The real command, which prints a line once its event loop runs.
LAUNCH = """
from PyQt6.QtCore import QTimer
from segmenter import cli
from segmenter_gui import app

def make_window(*arguments, make=app.make_window):
    QTimer.singleShot(0, lambda: print(flush=True))
    return make(*arguments)

app.make_window = make_window
cli.launch()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_app(ending, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", LAUNCH, "gui"], stdout=subprocess.PIPE) as app:
        try:
            app.stdout.readline()
            app.send_signal(ending)
            assert app.wait(30) == -ending
        finally:
            app.kill()
