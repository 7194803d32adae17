import io
import json
import sys

import numpy as np
import pytest

from segmenter.batch.units import format_bytes, format_change, format_duration
from segmenter.cli import meter, terminal
from segmenter.progress import announce_compiling, checkpoint


def test_other_peoples_text_cannot_drive_the_terminal(capsys):
    name = "a\x1b[2J\n\u202e\udcff<b>[red]é"
    terminal.say(name)
    terminal.error(name)
    shown = r"a\x1b[2J\n\u202e\udcff<b>[red]é"
    assert capsys.readouterr() == (f"{shown}\n", f"error: {shown}\n")


def test_a_terminal_that_lacks_a_character_still_gets_the_line(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", newline="\n"))
    terminal.say("写.png")
    assert sys.stdout.buffer.getvalue() == b"\\u5199.png\n"


def test_columns_line_up_with_wide_letters_and_numbers_on_the_right(capsys):
    terminal.print_table(["name", "share"], [("写真", "5.0%"), ("abcde", "95.0%")])
    assert capsys.readouterr().out.splitlines() == [
        "  name   share",
        "  写真    5.0%",
        "  abcde  95.0%",
    ]


def test_json_is_strict(capsys):
    terminal.print_json({"psnr": np.inf, "means": np.float32([1, np.nan])})
    assert json.loads(capsys.readouterr().out) == {"psnr": None, "means": [1, None]}


@pytest.mark.parametrize("watched", [True, False])
def test_progress_shows_only_in_a_terminal_and_compiling_is_said_once(watched, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "is_terminal", lambda stream: watched)
    monkeypatch.setattr(meter, "_DELAY_SECONDS", 0)
    firsts = []
    with meter.Meter(False, lambda: firsts.append(1)).showing():
        checkpoint("fitting", 0.5)
        announce_compiling()
        announce_compiling()
    printed = capsys.readouterr().err
    assert ("fitting 50%" in printed) == watched
    assert printed.rpartition("\r")[2].startswith("Compiling")
    assert printed.count("Compiling") == len(firsts) == 1


def test_sizes_and_times_read_naturally():
    assert [format_bytes(n) for n in (0, 999, 999_600, 1_250_000)] == [
        "0 B",
        "999 B",
        "1 MB",
        "1.25 MB",
    ]
    assert format_change(1_000_000, 100) == "1 MB -> 100 B (-99.9%)"
    assert [format_duration(s) for s in (0.52, 59.7, 7800)] == ["0.5 s", "1 min 0 s", "2 h 10 min"]
