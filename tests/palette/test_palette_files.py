from pathlib import Path

import numpy as np
import pytest

from segmenter.errors import UsageError
from segmenter.palette import encode_palette, read_palette

COLOURS = [[255, 136, 0, 255], [0, 0, 0, 255], [18, 52, 86, 255]]
GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize(
    "typed",
    [
        "ff8800,000000,123456",
        "#F80 #000; #123456,",
        "['#ff8800', '#000', '0x123456']",
        "\u201c#ff8800\u201d, \u2018#000\u2019, 123456",
        "f80|000|123456ff|f80",
    ],
)
def test_hex_colours_are_read_as_people_type_them(typed):
    assert read_palette(typed).tolist() == COLOURS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffGIMP Palette\r\nName: Café\r\nColumns: 3\r\n# 1 2 3\r\n"
        "255 136 0 Orange\r\n\r\n0\t0\t0\r\n 18 52 86 9\r\n",
        "ff8800\n000000\n123456\n",
        "// picked in paint.net\nff8800\n#000000\n123456\n",
        "BMW orange #ff8800\nblack #000\nnavy #123456\n",
        "ff8800 # orange\n000000 # bed, 100%\n#123456 # navy\n",
        "Brand colours\n\nname;hex\nOrange 2;#ff8800\nbed;#000\n// blue\nnavy;#123456\n",
        "name,hex\nOrange,FF8800\nBlack,000000\nfad,123456\n",
        ";paint.net Palette File\n;Colors: 3\nFFff8800\nFF000000\nFF123456\n",
        '["#ff8800", "#000000", "#123456"]',
        '{"colors": ["#ff8800", "#000000", "#123456"]}',
    ],
)
def test_palette_files_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "palette").write_bytes(text.encode())
    assert read_palette(tmp_path / "palette").tolist() == COLOURS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ff8800\nff88zz\n", "line 2: 'ff88zz'"),
        ("ff8800\nffgghh\n", "line 2: 'ffgghh'"),
        ("255,128,100\n", "line 1: '255'"),
        ("GIMP Palette\n300 0 0\n", "line 2"),
        ("#ff8800, 00ff00\n", "line 1: '00ff00' may be a colour"),
        ("", "0 colours"),
        ('{\n"colors": ["#ff8800",]}', "line 2: it is not JSON"),
        ('{"version": 2, "colors": []}', "newer version"),
    ],
)
def test_a_wrong_colour_is_named_and_never_guessed(tmp_path, text, message):
    (tmp_path / "palette").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_palette(tmp_path / "palette")


def test_a_short_colour_among_long_ones_is_not_taken_for_a_name(tmp_path):
    (tmp_path / "palette").write_text("ff8800, fff, 123456")
    assert read_palette(tmp_path / "palette")[1].tolist() == [255] * 4


def test_a_missing_file_is_not_taken_for_colours():
    with pytest.raises(UsageError, match="no such palette file"):
        read_palette("missing.gpl")


@pytest.mark.parametrize("suffix", [".gpl", ".json", ".png"])
@pytest.mark.parametrize("channels", [3, 4])
def test_exports_read_back(tmp_path, suffix, channels):
    palette = np.random.default_rng(0).integers(1, 256, (21, channels), np.uint8)
    path = tmp_path / f"palette{suffix}"
    path.write_bytes(encode_palette(palette, np.full(21, 1 / 21), suffix))
    assert np.array_equal(read_palette(path)[:, :channels], palette)


@pytest.mark.parametrize("suffix", [".gpl", ".json"])
@pytest.mark.parametrize(("name", "opacity"), [("opaque", 255), ("translucent", 128)])
def test_golden_files_are_written_and_read(name, opacity, suffix):
    path, palette = GOLDEN / f"{name}{suffix}", np.uint8([COLOURS[0], [0, 0, 0, opacity]])
    assert encode_palette(palette, np.array([0.75, 0.25]), suffix).decode() == path.read_text()
    assert np.array_equal(read_palette(path), palette)
