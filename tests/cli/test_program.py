"""The program as a whole. Only what needs a process of its own gets one."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from segmenter import __version__
from segmenter.cli import main
from segmenter.cli.program import COMMANDS

ROOT = Path(__file__).parents[2]
SEGMENTER = [sys.executable, "-m", "segmenter"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"usage: segmenter {command}")


def test_help_says_how_to_turn_off_a_switch_that_is_on(capsys):
    main(["segment", "--help"])
    assert "[onunless--no-unmix]" in "".join(capsys.readouterr().out.split())


@pytest.mark.skipif(os.name == "nt", reason="it closes the streams with a POSIX shell")
@pytest.mark.parametrize(
    ("line", "status", "error"),
    [
        ("--version >&-", 0, ""),
        ("nonsense >&- 2>&-", 2, ""),
        ("info - <&-", 1, "the file is empty"),
    ],
)
def test_a_stream_that_is_closed_from_the_start_counts_as_empty(line, status, error):
    words = ["sh", "-c", f'"$@" {line}', "sh", *SEGMENTER]
    ended = subprocess.run(words, capture_output=True, text=True, cwd=ROOT)
    assert (ended.returncode, ended.stderr.count("\n")) == (status, bool(error))
    assert error in ended.stderr


def test_no_help_imports_anything_slow():
    script = """
import sys
from segmenter.cli.program import COMMANDS, main
for words in (["--help"], *([command, "--help"] for command in COMMANDS)):
    main(words)
sys.exit(sorted({"numpy", "numba", "PIL", "scipy", "PyQt6"} & sys.modules.keys()) or 0)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert ended.stderr == ""


def test_the_launcher_is_the_program():
    printed = subprocess.check_output([sys.executable, ROOT / "cli.py", "--version"], text=True)
    assert printed == f"segmenter {__version__}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("quantise a.png", "there is no command 'quantise'; did you mean quantize?"),
        ("quantize a.png --colours 4", "there is no option --colours; did you mean --colors?"),
        ("quantize a.png --colors many", "colors must be a whole number"),
        ("quantize a.png --jobs 0", "jobs must be a whole number from 1"),
        ("quantize a.png --max-pixels big", "it must be a whole number, not 'big'"),
        ("quantize a.png --colors", "expected one argument"),
        ("quantize", "name a file or a folder"),
        ("segment a.png -o b.png", "give -o a folder"),
        ("segment a.png -o -", "give -o a folder"),
        ("compare a b c", "'c' is one argument too many"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(line, cause, capsys):
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder of images in `in`, and the results of an unbroken run in `whole`."""
    folder = tmp_path_factory.mktemp("runs")
    (folder / "in").mkdir()
    for seed in range(60):
        pixels = np.random.default_rng(seed).integers(0, 256, (64, 64, 3), np.uint8)
        PIL.Image.fromarray(pixels).save(folder / "in" / f"{seed}.png")
    assert main(["quantize", str(folder / "in"), "-o", str(folder / "whole"), "-q"]) == 0
    return folder


def files_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    kept = [path for path in paths if path.name not in ("lock", "quantize.jsonl")]
    return {path.relative_to(folder): path.read_bytes() for path in kept}


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize(
    ("ending", "status"), [("SIGKILL", -9), ("SIGINT", 130), ("closed pipe", 0)]
)
def test_a_run_that_is_cut_off_ends_up_as_an_unbroken_one(finished, tmp_path, ending, status):
    words = ["quantize", str(finished / "in"), "-o", str(tmp_path), "-j", "2"]
    with subprocess.Popen(
        [*SEGMENTER, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        if ending == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(signal.Signals[ending])
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == status
    if status:
        assert not (tmp_path / "quantize-results.csv").exists()
        assert main([*words, "-q"]) == 0
    assert files_in(tmp_path) == files_in(finished / "whole")
