import os
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from segmenter import SegmenterError, compress, decompress
from segmenter.codec.container import Header, pack


def sealed(body):
    return body + zlib.crc32(body).to_bytes(4)


@pytest.fixture(scope="module", params=["subband", "blocks", "palette"])
def data(request, soft_disc):
    return compress(soft_disc[:20, :20], mode=request.param)


def test_a_file_cut_anywhere_is_refused(data):
    for length in range(4, len(data)):
        with pytest.raises(SegmenterError, match="cut short or altered"):
            decompress(data[:length])


def test_a_file_altered_anywhere_is_refused(data):
    for at in range(len(data)):
        with pytest.raises(SegmenterError):
            decompress(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n", "not an .svq"),
        (sealed(b"\x89SVQ\x02" + bytes(9)), "version 2; update"),
        (sealed(b"\x89SVQ\x01\x30" + bytes(9)), "mode 3; update"),
    ],
)
def test_other_files_are_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "a.svq").write_bytes(content)
    with pytest.raises(SegmenterError, match=rf"a\.svq: .*{message}"):
        decompress(tmp_path / "a.svq")


def test_a_huge_picture_is_refused_from_its_header():
    header = Header(mode="subband", width=100_000, height=100_000, channels=3, depth=8)
    with pytest.raises(SegmenterError, match="--max-pixels"):
        decompress(pack(header, []))


def test_a_profile_that_inflates_without_end_is_refused():
    header = Header(
        mode="blocks", width=1, height=1, channels=1, depth=8, icc_profile=bytes(17 << 20)
    )
    with pytest.raises(SegmenterError, match="colour profile"):
        decompress(pack(header, []))


@pytest.mark.parametrize("side", [0.0, -1.0, np.nan, np.inf])
def test_a_pixel_size_that_is_none_is_refused(side):
    size = SimpleNamespace(x=1.0, y=side, unit="m")
    header = Header(mode="blocks", width=1, height=1, channels=1, depth=8, pixel_size=size)
    with pytest.raises(SegmenterError, match="pixel size"):
        decompress(pack(header, []))


def test_mutated_files_give_a_picture_or_an_error_within_bounds():
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), "1500"]
    output = subprocess.check_output(
        command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, text=True
    )
    pictures, errors = (int(word) for word in output.split()[:3:2])
    assert pictures > 100 and errors > 100
