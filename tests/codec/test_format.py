"""The golden files that pin the format, and the specification against them."""

import importlib
import itertools
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import segmenter
from segmenter.codec.stripes import stripe_rows

GOLDEN = sorted((Path(__file__).parent / "golden").glob("*.svq"))


@pytest.fixture
def second(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("second_decoder")


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_a_golden_file_decodes_to_its_picture(path):
    expected = segmenter.read_image(path.with_suffix(".png")).pixels
    np.testing.assert_array_equal(segmenter.decompress(path), expected, strict=True)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_the_specification_is_enough_to_decode_a_golden_file(path, second):
    expected = segmenter.read_image(path.with_suffix(".png")).samples
    np.testing.assert_array_equal(second.decode(path.read_bytes()), expected)


def test_every_mode_has_a_golden_file():
    modes = {segmenter.codec.describe(path)["mode"] for path in GOLDEN}
    assert modes == {"subband", "blocks", "palette"}


def test_the_properties_of_a_golden_file_are_read_and_an_unknown_one_is_passed_over(second):
    path = GOLDEN[0].with_name("subband-properties.svq")
    rest = iter(path.read_bytes()[6:])
    second.varint(rest), second.varint(rest)
    found = {part[0]: part[1:] for part in second.streams_in(iter(next(second.streams_in(rest))))}
    assert found.keys() == {1, 2, 200}
    assert found[2] == struct.pack(">dd", 0.325, 0.65) + "µm".encode()
    image = segmenter.codec.decode(path)
    assert image.icc_profile == zlib.decompress(found[1])
    assert image.pixel_size == segmenter.image.PixelSize(0.325, 0.65, "µm")


def test_levels_too_large_for_a_golden_file_have_the_stripes_of_the_specification(second):
    for h, w in itertools.product((1, 31, 127, 128, 512, 513, 2000, 131072), repeat=2):
        assert stripe_rows(h, w) == second.rows_of_a_stripe(h, w)


def test_no_sum_of_a_network_can_overflow(second):
    tables = second.TABLES
    for name in {key.split("_")[0] for key in tables} - {"chances"}:
        largest = np.full(tables[f"{name}_weights0"].shape[1], second.compand(16 * 2047))
        for i in range(sum(key.startswith(f"{name}_weights") for key in tables)):
            sums = abs(tables[f"{name}_weights{i}"]) @ largest + abs(tables[f"{name}_biases{i}"])
            assert sums.max() < 2**31
            largest = (np.atleast_2d(sums).max(axis=0) >> 10).clip(0, 32767)
